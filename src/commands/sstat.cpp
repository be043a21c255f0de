#include "commands/sstat.h"

#include <array>

#include "base/console.h"
#include "commands/help.h"
#include "commands/query.h"
#include "engine/client.h"
#include "slurm/output/accounting.h"
#include "slurm/output/accounting_fields.h"

namespace stoker {
namespace {

using namespace output;

constexpr auto kSstatFlags = std::to_array<Flag>({
    {"allsteps", 'a', "", "every running step of a job, rather than its first"},
    {"fields", 0, "FIELDS", ""},
    {"format", 'o', "FIELDS", "fields, with widths if you like: JobID%-20,MaxRSS"},
    {"help", 'h', "", query::kHelp.help},
    {"helpformat", 'e', "", "list the fields"},
    {"jobs", 'j', "JOBS", "the jobs or steps: 12, 12.0, 12.batch"},
    query::kNoConvert,
    {"noheader", 'n', "", "no header"},
    query::kParsable,
    query::kParsable2,
    {"pidformat", 'i', "", "refused: the engine does not report a step's processes"},
    query::kUsage,
    query::kVerbose,
    query::kVersion,
});

Result<int> answer_sstat(const CommandLine& line) {
  if (line.has("helpformat")) {
    print_text(describe_headings(headings_of(sstat_fields())));
    return 0;
  }
  JobFilter filter;
  filter.jobs = TRY(query::job_selectors(line, "jobs"));
  if (filter.jobs.empty()) return fail("You didn't give me any jobs to stat.").advise("Name them with -j.");
  Strings fields = line.list(line.has("fields") ? "fields" : "format");
  if (fields.empty()) fields = words(kSstatFormat, ",");
  const auto jobs = TRY(list_queue({.ids = filter.ids()}));
  query::show(TRY(report_live_steps(jobs, filter.jobs, line.has("allsteps"),
                                    query::report_format(line, fields), query::style_of(line))));
  return 0;
}

}  // namespace

constexpr query::Command kSstatCommand{.synopsis = "sstat [OPTIONS] -j JOB[.STEP]",
                                       .summary = "Show what running steps have used so far.",
                                       .example = "sstat -a -j 12 -o JobID,AveCPU,MaxRSS",
                                       .flags = kSstatFlags,
                                       .answer = answer_sstat,
                                       .takes_operands = true};

Result<int> sstat(Arguments arguments) { return query::run(kSstatCommand, arguments); }

}  // namespace stoker
