#include "commands/scancel.h"

#include <csignal>
#include <map>

#include "base/console.h"
#include "base/identity.h"
#include "commands/help.h"
#include "commands/query.h"
#include "engine/access.h"
#include "engine/client.h"
#include "slurm/hostlist.h"
#include "slurm/job_ids.h"
#include "slurm/quantities.h"

namespace stoker {
namespace {

// The low byte of Slurm's number for the error.
constexpr int kExitDenied = 210;

constexpr auto kScancelFlags = std::to_array<Flag>({
    {"account", 'A', "NAME", "only jobs of this account"},
    {"batch", 'b', "", "signal only the batch shell"},
    query::kClusters,
    {"ctld", 0, "", "no meaning here: every request goes through the engine"},
    {"full", 'f', "", "signal the batch shell, its children and the steps"},
    query::kHelp,
    {"hurry", 'H', "", "no meaning here: there are no burst buffers"},
    {"interactive", 'i', "", "ask about each job"},
    {"jobname", 0, "NAME", "another name for --name"},
    {"me", 0, "", "only your jobs"},
    {"name", 'n', "NAME", "only jobs of this name"},
    {"nodelist", 'w', "HOSTS", "only jobs on these nodes"},
    {"partition", 'p', "NAME", "only jobs in this partition"},
    {"qos", 'q', "NAME", "only jobs of this QOS"},
    {"quiet", 'Q', "", "say nothing of jobs that have ended"},
    {"reservation", 'R', "NAME", "only jobs in this reservation"},
    {"sibling", 0, "NAME", query::kSibling.help},
    {"signal", 's', "SIGNAL", "send this to the job's steps, rather than cancel it"},
    {"state", 't', "STATE", "only jobs in this state"},
    query::kUsage,
    {"user", 'u', "USER", "only jobs of this user"},
    {"verbose", 'v', "", "name each job, and those that have ended"},
    query::kVersion,
    {"wckey", 0, "KEY", "only jobs with this key"},
});

constexpr auto kFilters =
    std::to_array<std::string_view>({"account", "jobname", "me", "name", "nodelist", "partition", "qos",
                                     "reservation", "state", "user", "wckey"});

Result<output::JobFilter> read_filter(const CommandLine& line) {
  output::JobFilter filter{.partitions = line.list("partition"),
                           .accounts = line.list("account"),
                           .qos = line.list("qos"),
                           .reservations = line.list("reservation"),
                           .wckeys = line.list("wckey"),
                           .is_void = query::names_nothing(line, kFilters)};
  for (const char* flag : {"name", "jobname"}) {
    if (const auto name = line.value(flag)) filter.names = {*name};
  }
  if (line.has("me")) filter.users = {getuid()};
  if (const auto name = line.value("user")) {
    const auto uid = find_user(*name);
    if (!uid) return fail("Invalid user name: {}", *name);
    filter.users = {*uid};
  }
  if (line.has("state")) filter.states = TRY(output::parse_states(line.list("state")));
  filter.nodes = TRY(expand_hostlist(line.value("nodelist").value_or("")));
  return filter;
}

bool is_cancel_confirmed(const JobRecord& job) {
  print("Cancel job_id={} name={} partition={} [y/n]? ", format_job_id(job), printable(job.request.name),
        printable(job.request.partitions.front()));
  std::string answer;
  for (char c = 0; read(STDIN_FILENO, &c, 1) == 1 && c != '\n';) answer += c;
  return lower(answer).starts_with('y');
}

// The jobs that the filters leave of those named, or of all.
Result<std::vector<JobSelector>> filtered(const CommandLine& line, std::vector<JobSelector> named) {
  output::JobFilter filter = TRY(read_filter(query::without_replaced_filters(line)));
  filter.jobs = std::move(named);
  std::vector<JobRecord> jobs =
      TRY(list_queue({.ids = filter.ids(), .with_finished = false, .with_steps = false}));
  output::keep_matching(jobs, filter);
  // By job and step, so that an array's records make one selector.
  std::map<std::pair<JobId, std::optional<int>>, std::vector<int>> tasks;
  for (const JobRecord& job : jobs) {
    if (job.rehearsal != enclosing_rehearsal() && enclosing_rehearsal() != 0) continue;
    // The listings take a name in any letter case. To end a job it must be exact.
    if (!filter.names.empty() && !contains(filter.names, job.request.name)) continue;
    if (line.has("interactive") && !is_cancel_confirmed(job)) continue;
    const auto named_by =
        std::ranges::find_if(filter.jobs, [&](const JobSelector& selector) { return selector.matches(job); });
    std::vector<int>& indices =
        tasks[{job.named_id(), named_by == filter.jobs.end() ? std::nullopt : named_by->step}];
    if (job.array) std::ranges::copy(job.array->tasks.expand(), std::back_inserter(indices));
  }
  std::vector<JobSelector> selectors;
  for (auto& [key, indices] : tasks) {
    selectors.push_back({key.first,
                         indices.empty() ? std::nullopt : std::optional{IndexSet::of(std::move(indices))},
                         key.second});
  }
  return selectors;
}

Result<int> answer_scancel(const CommandLine& line) {
  // Left out, it would leave a filter to choose among all jobs.
  if (std::ranges::any_of(line.operands, [](const std::string& ids) { return words(ids, ", \t\n").empty(); }))
    return fail("Invalid job id")
        .advise("An argument is empty, as when a variable is not set. No job was touched.");
  std::vector<JobSelector> jobs = TRY(parse_job_selectors(join(line.operands, ",")));
  const bool has_filter =
      std::ranges::any_of(kFilters, [&](std::string_view flag) { return line.has(flag); });
  if (jobs.empty() && !has_filter)
    return fail("No job identification provided").advise("Name jobs, or use a filter such as --me.");
  const auto signal = parse_signal(line.value("signal").value_or("KILL"));
  if (!signal) return fail("Unknown job signal: {}", *line.value("signal"));
  if (has_filter || line.has("interactive")) jobs = TRY(filtered(line, std::move(jobs)));

  const SignalTarget target = line.has("full")    ? SignalTarget::Everything
                              : line.has("batch") ? SignalTarget::BatchShell
                                                  : SignalTarget::Steps;
  const JobAction action = *signal == SIGKILL ? JobAction::Cancel : JobAction::Signal;
  const Verdicts verdicts = TRY(EngineClient{}.ask(ControlJobs{action, jobs, *signal, target}));
  int exit_code = 0;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    if (line.has("verbose"))
      remark("{} job {}", action == JobAction::Cancel ? "Terminating" : fmt::format("Signal {} to", *signal),
             jobs[i].id);
    // To cancel a job that is gone is no failure.
    const bool is_failure = verdicts.errors[i] && action == JobAction::Signal && !has_filter;
    // A filter by itself means one's own jobs.
    const bool is_denied = verdicts.errors[i] &&
                           verdicts.errors[i]->message == access_denied().error().message &&
                           (line.has("user") || !line.operands.empty());
    if (is_denied || (verdicts.errors[i] && !line.has("quiet") && (is_failure || line.has("verbose")))) {
      complain(Failure{*verdicts.errors[i]}
                   .within(fmt::format("Kill job error on job id {}", jobs[i].id))
                   .error());
    }
    if (is_failure || is_denied) exit_code = is_denied ? kExitDenied : 1;
  }
  return exit_code;
}

}  // namespace

constexpr query::Command kScancelCommand{.synopsis = "scancel [OPTIONS] [JOB[_TASK][.STEP]...]",
                                         .summary = "Cancel or signal jobs and steps.",
                                         .example = "scancel --me --state=PENDING",
                                         .flags = kScancelFlags,
                                         .answer = answer_scancel,
                                         .takes_operands = true};

Result<int> scancel(Arguments arguments) { return query::run(kScancelCommand, arguments); }

}  // namespace stoker
