#include "commands/sshare.h"

#include <array>

#include "base/console.h"
#include "commands/query.h"
#include "slurm/output/associations.h"

namespace stoker {
namespace {

using namespace output;

constexpr std::string_view kNoRows = "no meaning here: there are no associations to choose from";

constexpr auto kFlags = std::to_array<Flag>({
    {"accounts", 'A', "ACCOUNTS", kNoRows},
    {"all", 'a', "", kNoRows},
    {"clusters", 'M', "NAMES", kNoRows},
    {"format", 'o', "FIELDS", "fields, with widths if you like: Account%30,User"},
    {"help", 'h', "", query::kHelp.help},
    {"helpformat", 'e', "", "list the fields"},
    query::kJson,
    {"long", 'l', "", "more fields"},
    {"noheader", 'n', "", "no header"},
    query::kParsable,
    query::kParsable2,
    {"partition", 'm', "", "also the partition"},
    query::kUsage,
    {"users", 'u', "USERS", kNoRows},
    {"Users", 'U', "", kNoRows},
    query::kVerbose,
    query::kVersion,
    query::kYaml,
});

Result<int> answer(const CommandLine& line) {
  if (line.has("helpformat")) {
    print_text(describe_headings(share_headings()));
    return 0;
  }
  Strings fields = line.list("format");
  if (fields.empty()) {
    fields = words(line.has("long") ? kLongShareFormat : kShareFormat, ",");
    if (line.has("partition")) fields.insert(std::ranges::find(fields, "RawShares"), "Partition");
  }
  const ReportFormat format = query::report_format(line, fields);
  const Style style = query::style_of(line);
  print_text(TRY(ReportWriter::start(share_headings(), format, style)).finish());
  return 0;
}

}  // namespace

std::span<const Flag> sshare_flags() { return kFlags; }

Result<int> sshare(Arguments arguments) {
  return query::run({.synopsis = "sshare [OPTIONS]",
                     .summary = "List fair shares. There are none here, so the table has no rows.",
                     .example = "sshare -U --noheader --format Account",
                     .flags = kFlags,
                     .answer = answer},
                    arguments);
}

}  // namespace stoker
