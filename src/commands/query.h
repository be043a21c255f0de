// What Slurm's query commands share: help, refusals, settings, and the way to the screen.
#pragma once

#include "base/flags.h"
#include "model/cluster.h"
#include "slurm/output/job_filter.h"
#include "slurm/output/listing.h"
#include "slurm/output/report.h"
#include "wire/engine_messages.h"

namespace stoker::query {

struct Command {
  std::string_view synopsis;  // begins with the name
  std::string_view summary;
  std::string_view example;
  std::span<const Flag> flags;  // with help, usage and version; one whose help begins "refused: " is refused
  Result<int> (*answer)(const CommandLine&);
  bool takes_operands = false;
};

Result<int> run(const Command& command, Arguments arguments);

inline constexpr Flag kHelp{"help", 0, "", "show this help"};
inline constexpr Flag kUsage{"usage", 0, "", "list the options briefly"};
inline constexpr Flag kVersion{"version", 'V', "", "show the version of Slurm that this follows"};
inline constexpr Flag kVerbose{"verbose", 'v', "", "no meaning here: there is nothing more to log"};
inline constexpr Flag kJson{"json", 0, "[PARSER]", "refused: choose fields with --format instead"};
inline constexpr Flag kYaml{"yaml", 0, "[PARSER]", kJson.help};
inline constexpr Flag kFederation{"federation", 0, "", "no meaning here: there is one cluster"};
inline constexpr Flag kLocal{"local", 0, "", kFederation.help};
inline constexpr Flag kSibling{"sibling", 0, "", kFederation.help};
inline constexpr Flag kClusters{"clusters", 'M', "NAMES", "this cluster's name, or all"};
inline constexpr Flag kParsable{"parsable", 'p', "", "end each field with |"};
inline constexpr Flag kParsable2{"parsable2", 'P', "", "put | between fields"};
inline constexpr Flag kNoConvert{"noconvert", 0, "", "leave 2048M as it is, rather than 2G"};
inline constexpr Flag kExpandPatterns{"expand-patterns", 0, "", "fill in %j and the like in log names"};

// The flag's value, or else the variable's.
std::optional<std::string> setting(const CommandLine& line, std::string_view flag, const char* variable_name);
Strings list_setting(const CommandLine& line, std::string_view flag, const char* variable_name);
// The format that --format or --Format gives.
std::optional<output::Format> given_format(const CommandLine& line);

// For this moment and this stdout, with --noheader, --noconvert and --expand-patterns.
output::Style style_of(const CommandLine& line);
// With --parsable, --parsable2 and --delimiter.
output::ReportFormat report_format(const CommandLine& line, Strings fields);

// Every use of the flag, and the operands too.
Result<std::vector<JobSelector>> job_selectors(const CommandLine& line, std::string_view flag);
// For squeue and scancel, where a later filter replaces an earlier one of its kind, as after an alias.
CommandLine without_replaced_filters(CommandLine line);
// Whether one of the flags was given an empty list, as an unset variable makes. That must not come to mean
// "all": what is listed is often cancelled next.
bool names_nothing(const CommandLine& line, std::span<const std::string_view> flags);
// Nothing when there are no names. An unknown name draws a complaint and matches no job.
std::optional<std::vector<uid_t>> find_users(const Strings& names);
// The "CLUSTER: name" line that --clusters puts above a header. Fails when it names another cluster.
Result<std::string> cluster_banner(const CommandLine& line, const Cluster& cluster);

// The queue's jobs that match. It fails when the filter names one job only and the queue does not know it.
Result<std::vector<JobRecord>> fetch_jobs(const output::JobFilter& filter, bool with_steps);
// The same before they are filtered. The filter fills in which jobs `query` is about.
Result<JobList> fetch_list(const output::JobFilter& filter, ListQueue query);

// Complaints to stderr, then the text to stdout in one write.
void show(const output::Listing& listing);
// Shows the listing once, or for ever with --iterate.
Result<int> show_repeatedly(const CommandLine& line,
                            const std::function<Result<output::Listing>(const output::Style&)>& list);

}  // namespace stoker::query
