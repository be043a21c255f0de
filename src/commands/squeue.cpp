#include "commands/squeue.h"

#include <unistd.h>

#include <array>

#include "base/console.h"
#include "base/identity.h"
#include "commands/help.h"
#include "commands/query.h"
#include "engine/client.h"
#include "slurm/hostlist.h"
#include "slurm/output/job_listing.h"
#include "slurm/output/step_listing.h"
#include "wire/packing.h"

namespace stoker {
namespace {

using namespace output;

constexpr auto kSqueueFlags = std::to_array<Flag>({
    {"accounts", 'A', "ACCOUNTS", "only jobs of these accounts"},
    {"all", 'a', "", "also jobs in hidden partitions (the default)"},
    {"array", 'r', "", "a line for each task of an array"},
    {"array-unique", 0, "", "no meaning here: waiting tasks are never split from their array"},
    query::kClusters,
    query::kExpandPatterns,
    query::kFederation,
    {"format", 'o', "FORMAT", "fields by letter: \"%.18i %j\", or %all"},
    {"Format", 'O', "FIELDS", "fields by name: JobID:.18,Name"},
    query::kHelp,
    {"helpformat", 0, "", "list the letters of --format"},
    {"helpFormat", 0, "", "list the names of --Format"},
    {"hide", 0, "", "leave out jobs in hidden partitions"},
    {"iterate", 'i', "SECONDS", "list again at this interval"},
    {"jobs", 'j', "[JOBS]", "only these jobs"},
    query::kJson,
    {"licenses", 'L', "NAMES", "only jobs that ask for one of these licences"},
    query::kLocal,
    {"long", 'l', "", "also the time limit, and states in full"},
    {"me", 0, "", "only your own jobs"},
    {"name", 'n', "NAMES", "only jobs with these names"},
    query::kNoConvert,
    {"nodelist", 'w', "NODES", "only jobs on these nodes"},
    {"nodes", 0, "NODES", ""},
    {"noheader", 'h', "", "no header"},
    {"only-job-state", 0, "", "only ids and states"},
    {"partitions", 'p', "NAMES", "only jobs in these partitions"},
    {"priority", 'P', "", "a line for each partition that a job waits in"},
    {"qos", 'q', "NAMES", "only jobs with these qualities of service"},
    {"reservation", 'R', "NAME", "only jobs that name this reservation"},
    query::kSibling,
    {"sort", 'S', "KEYS", "letters of --format; a minus reverses one: P,-t"},
    {"start", 0, "", "waiting jobs, by expected start"},
    {"states", 't', "STATES", "only jobs in these states, or all"},
    {"steps", 's', "[STEPS]", "list steps: all, or these"},
    query::kUsage,
    {"users", 'u', "USERS", "only jobs of these users"},
    query::kVerbose,
    query::kVersion,
    query::kYaml,
});

Result<std::vector<JobState>> states_of(const CommandLine& line) {
  using enum JobState;
  const Strings named = query::list_setting(line, "states", "SQUEUE_STATES");
  if (line.has("start") && !line.has("states")) return std::vector{Pending};
  return named.empty() ? std::vector{Pending, Running, Suspended, Completing} : parse_states(named);
}

Result<JobFilter> filter_of(const CommandLine& line) {
  // -j and -s take their list as the next word too, which getopt leaves as an operand.
  if (!line.operands.empty() && !line.has("jobs") && !line.has("steps")) {
    return fail("Unrecognized option: {}", line.operands.front()).advise("Name jobs with -j.");
  }
  JobFilter filter;
  filter.jobs = TRY(query::job_selectors(line, line.value("steps") ? "steps" : "jobs"));
  filter.states = TRY(states_of(line));
  filter.users = line.has("me") ? std::vector{getuid()}
                                : query::find_users(query::list_setting(line, "users", "SQUEUE_USERS"));
  filter.names = query::list_setting(line, "name", "SQUEUE_NAMES");
  filter.partitions = query::list_setting(line, "partitions", "SQUEUE_PARTITION");
  filter.accounts = query::list_setting(line, "accounts", "SQUEUE_ACCOUNT");
  filter.qos = query::list_setting(line, "qos", "SQUEUE_QOS");
  filter.licenses = query::list_setting(line, "licenses", "SQUEUE_LICENSES");
  filter.reservations = line.list("reservation");
  filter.nodes = TRY(expand_hostlist(line.value("nodelist").value_or(line.value("nodes").value_or(""))));
  std::ranges::replace(filter.nodes, std::string{"localhost"}, host_name());
  static constexpr auto kLists =
      std::to_array<std::string_view>({"accounts", "jobs", "licenses", "name", "nodelist", "nodes",
                                       "partitions", "qos", "reservation", "states", "steps", "users"});
  filter.is_void = query::names_nothing(line, kLists) || (filter.jobs.empty() && !line.operands.empty());
  return filter;
}

Result<Format> format_of(const CommandLine& line) {
  if (auto given = query::given_format(line)) {
    if (!line.has("long")) return *std::move(given);
    return fail("Options -o(--format) and -l(--long) are mutually exclusive.").advise("Remove one of them.");
  }
  if (line.has("steps")) return Format{std::string{kStepFormat}};
  if (line.has("only-job-state")) return Format{"%.18i %.2t"};
  if (line.has("start")) return Format{std::string{kStartFormat}};
  if (line.has("long")) return Format{std::string{kLongJobFormat}};
  if (auto letters = variable("SQUEUE_FORMAT")) return Format{*std::move(letters)};
  if (auto names = variable("SQUEUE_FORMAT2")) return Format{*std::move(names), true};
  return Format{std::string{kJobFormat}};
}

std::string order_of(const CommandLine& line) {
  if (line.has("start")) return line.value("sort").value_or("S");
  if (line.has("steps")) return line.value("sort").value_or(std::string{kStepOrder});
  return query::setting(line, "sort", "SQUEUE_SORT").value_or(std::string{kJobOrder});
}

Result<> check_nodes(const Strings& names, const Cluster& cluster) {
  for (const std::string& name : names) {
    if (std::ranges::find(cluster.nodes, name, &Node::name) == cluster.nodes.end()) {
      return fail("Invalid node name {}", name).advise("sinfo -N lists the nodes.");
    }
  }
  return {};
}

bool is_hidden(const JobRecord& job, const Cluster& cluster) {
  return std::ranges::all_of(job.request.partitions, [&](const std::string& name) {
    const auto partition = std::ranges::find(cluster.partitions, name, &Partition::name);
    return partition != cluster.partitions.end() && partition->hidden;
  });
}

Result<int> answer_squeue(const CommandLine& line) {
  const bool of_steps = line.has("steps");
  const std::vector<FieldName> fields = of_steps ? step_field_names() : job_field_names();
  if (line.has("helpformat") || line.has("helpFormat")) {
    print_text(describe_fields(fields, line.has("helpFormat")));
    return 0;
  }
  const JobFilter filter = TRY(filter_of(query::without_replaced_filters(line)));
  const Format format = TRY(format_of(line));
  const View view = TRY(parse_view(fields, format, order_of(line)));
  const JobRows rows{.one_per_task = line.has("array") || variable("SQUEUE_ARRAY"),
                     .one_per_partition = line.has("priority") || variable("SQUEUE_PRIORITY"),
                     .partitions = filter.partitions};
  const bool needs_steps = of_steps || lower(format.text).find("derivedec") != std::string::npos;

  // Most queries need only the one request to the engine.
  const bool hides = line.has("hide") && !line.has("all") && filter.jobs.empty();
  Cluster cluster;
  if (hides || line.has("clusters") || !filter.nodes.empty()) cluster = TRY(describe_cluster()).cluster;
  TRY(check_nodes(filter.nodes, cluster));
  const std::string banner = TRY(query::cluster_banner(line, cluster));

  return query::show_repeatedly(line, [&](const Style& style) -> Result<Listing> {
    JobList list = TRY(query::fetch_list(filter, {.with_steps = needs_steps, .may_pack = true}));
    Result<> whole;
    const JobSource shown = [&](const auto& take) {
      whole = for_each_job(list, [&](JobRecord& job) {
        if (filter.narrow(job) && !(hides && is_hidden(job, cluster))) take(job);
      });
    };
    std::vector<JobRecord> with_steps;
    if (of_steps) {
      shown([&](const JobRecord& job) {
        if (!job.steps.empty()) with_steps.push_back(job);
      });
    }
    Listing listing =
        of_steps ? list_steps(with_steps, filter, view, style) : list_jobs(shown, rows, view, style);
    TRY(std::move(whole));
    listing.text.insert(0, banner);
    return listing;
  });
}

}  // namespace

constexpr query::Command kSqueueCommand{.synopsis = "squeue [OPTIONS]",
                                        .summary = "List the jobs that wait or run.",
                                        .example = "squeue --me -o '%.10i %20j %.8T %.10M %R'",
                                        .flags = kSqueueFlags,
                                        .answer = answer_squeue,
                                        .takes_operands = true};

Result<int> squeue(Arguments arguments) { return query::run(kSqueueCommand, arguments); }

}  // namespace stoker
