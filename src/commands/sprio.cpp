#include "commands/sprio.h"

#include <array>

#include "base/console.h"
#include "commands/help.h"
#include "commands/query.h"
#include "engine/client.h"
#include "slurm/output/priority_listing.h"

namespace stoker {
namespace {

using namespace output;

constexpr auto kSprioFlags = std::to_array<Flag>({
    query::kClusters,
    query::kFederation,
    {"format", 'o', "FORMAT", "fields by letter: \"%.15i %.10Y\""},
    query::kHelp,
    {"helpformat", 0, "", "list the letters of --format"},
    {"jobs", 'j', "[JOBS]", "only these jobs"},
    query::kLocal,
    {"long", 'l', "", "every factor"},
    {"noheader", 'h', "", "no header"},
    {"norm", 'n', "", "priorities as fractions of the highest"},
    {"partition", 'p', "NAMES", "only jobs in these partitions"},
    query::kSibling,
    {"sort", 'S', "KEYS", "letters of --format; a minus reverses one: -Y,i"},
    query::kUsage,
    {"users", 'u', "USERS", "only jobs of these users"},
    query::kVerbose,
    query::kVersion,
    {"weights", 'w', "", "the weight of each factor"},
});

Result<Listing> list_competing(const CommandLine& line, const View& view, const PrioritySettings& weights) {
  JobFilter filter{.users = query::find_users(line.list("users")), .partitions = line.list("partition")};
  filter.jobs = TRY(query::job_selectors(line, "jobs"));
  auto jobs = TRY(list_queue({.ids = filter.ids(), .with_finished = false, .with_steps = false}));
  const Style style = query::style_of(line);
  std::erase_if(jobs, [&](const JobRecord& job) { return !competes(job, style.now); });
  keep_matching(jobs, filter);
  if (jobs.empty() && (filter.users || !filter.jobs.empty())) {
    return Listing{"Unable to find jobs matching user/id(s) specified\n"};
  }
  return list_priorities(jobs, filter.partitions, view, style, weights);
}

Result<int> answer_sprio(const CommandLine& line) {
  if (line.has("helpformat")) {
    print_text(describe_fields(priority_field_names(), false));
    return 0;
  }
  const Cluster cluster = TRY(describe_cluster()).cluster;
  TRY(query::cluster_banner(line, cluster));
  const PrioritySettings& weights = cluster.priority;
  const Format format{query::setting(line, "format", "SPRIO_FORMAT")
                          .value_or(priority_format(line.has("long"), line.has("norm"), weights))};
  const View view = TRY(parse_view(priority_field_names(), format, line.value("sort").value_or("i")));
  query::show(TRY(line.has("weights") ? list_weights(view, query::style_of(line), weights)
                                      : list_competing(line, view, weights)));
  return 0;
}

}  // namespace

constexpr query::Command kSprioCommand{.synopsis = "sprio [OPTIONS]",
                                       .summary = "List the priorities of the jobs that wait their turn.",
                                       .example = "sprio -S -Y -o '%.10i %9r %.10Y %.6N'",
                                       .flags = kSprioFlags,
                                       .answer = answer_sprio,
                                       .takes_operands = true};

Result<int> sprio(Arguments arguments) { return query::run(kSprioCommand, arguments); }

}  // namespace stoker
