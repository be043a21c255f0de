#include <array>

#include "base/console.h"
#include "cli/verbs.h"
#include "engine/home.h"
#include "explain/examine.h"
#include "explain/render.h"
#include "site/at_hand.h"
#include "slurm/job_ids.h"
#include "view/named_jobs.h"
#include "view/reporting.h"

namespace stoker {
namespace {

constexpr auto kWhyFlags = std::to_array<Flag>({
    {"log", 0, "FILE", "go by a log alone; give it again for the job's other logs, or - for standard input"},
    {"json", 0, "", "print JSON"},
    kOnFlag,
});

Result<explain::Diagnosis> examine_job(const CommandLine& line) {
  if (line.operands.size() > 1) return misuse("name one job");
  if (!line.operands.empty() && !parse_job_selector(line.operands.front()))
    return misuse("\"{}\" is not a job id", line.operands.front()).advise("A log is named with --log FILE.");
  const std::unique_ptr<Backend> backend = TRY(open_backend(line.value("on")));
  const std::string name =
      line.operands.empty() ? std::to_string(TRY(latest_job(*backend))) : line.operands.front();
  const std::vector<JobRecord> jobs = TRY(named_jobs(*backend, name));
  const Grid grid = TRY(Grid::locate(Home::locate().config, {}));
  const auto report_of = [&](const JobRecord& job) { return report_on(*backend, job, grid, Detail::Plots); };
  const auto cluster = [&] {
    return cluster_at_hand(line.value("on"), Freshness::Recent).value_or(std::nullopt);
  };
  return explain::examine_jobs({.backend = *backend, .report_of = report_of, .cluster = cluster}, jobs);
}

Result<int> run_why(const CommandLine& line, Arguments) {
  Strings logs;
  for (const GivenFlag& flag : line.flags) {
    if (flag.name == "log") logs.push_back(flag.value.value_or(""));
  }
  if (!logs.empty() && !line.operands.empty())
    return misuse("name a job or its logs, not both").advise("Each log takes a --log of its own.");
  const explain::Diagnosis diagnosis = TRY(logs.empty() ? examine_job(line) : explain::examine_logs(logs));
  const Look look = Look::of(STDOUT_FILENO);
  print_text(line.has("json") ? diagnosis_as_json(diagnosis)
                              : heading_of(diagnosis, look) + diagnosis_as_text(diagnosis, look));
  return 0;
}

}  // namespace

constexpr Verb kWhyVerb{"why",
                        "[OPTIONS] [JOB]",
                        "Say why a job waits, hangs or has failed; by default, the latest job.",
                        "stoker why 12",
                        kWhyFlags,
                        run_why};

}  // namespace stoker
