#include "slurm/output/job_filter.h"

#include "slurm/names.h"
#include "slurm/output/job_facts.h"

namespace stoker::output {
namespace {

bool lists(const Strings& names, std::string_view name) {
  return std::ranges::any_of(names,
                             [&](const std::string& listed) { return equal_ignoring_case(listed, name); });
}

bool allows(const Strings& wanted, std::string_view name) { return wanted.empty() || lists(wanted, name); }

bool overlap(const Strings& a, const Strings& b) { return std::ranges::find_first_of(a, b) != a.end(); }

bool matches_labels(const JobFilter& filter, const JobRecord& job) {
  const JobRequest& request = job.request;
  return allows(filter.names, request.name) && allows(filter.accounts, request.account) &&
         (filter.qos.empty() || lists(filter.qos, job_qos(job))) &&
         allows(filter.reservations, request.reservation) && allows(filter.wckeys, request.wckey) &&
         allows(filter.clusters, job.cluster) &&
         (filter.reasons.empty() || lists(filter.reasons, reason_name(job))) &&
         (filter.partitions.empty() || overlap(filter.partitions, request.partitions)) &&
         (filter.licenses.empty() || overlap(filter.licenses, words(request.licenses, ",:*|")));
}

bool matches_resources(const JobFilter& filter, const JobRecord& job) {
  const Tres held = held_totals(job);
  const Tres& size = job.allocation.empty() ? job.requested : held;
  const auto is_required = [&](const std::string& feature) {
    return lists(words(job.request.resources.constraint, "&|,[]()*"), feature);
  };
  return filter.node_count.holds(size.nodes) && filter.cpu_count.holds(size.cpus) &&
         filter.limit_minutes.holds(job_time_limit(job).count()) &&
         (filter.nodes.empty() || overlap(filter.nodes, node_names(job.allocation))) &&
         std::ranges::all_of(filter.features, is_required);
}

void keep_named_tasks(JobRecord& job, std::span<const JobSelector> selectors) {
  if (!job.array || job.array_task()) return;
  std::vector<int> named;
  for (const JobSelector& selector : selectors) {
    if (!selector.matches(job)) continue;
    if (!selector.tasks) return;
    for (const int task : selector.tasks->expand()) {
      if (job.array->tasks.contains(task)) named.push_back(task);
    }
  }
  if (!named.empty()) job.array->tasks = IndexSet::of(std::move(named));
}

std::optional<std::int64_t> parse_count(std::string_view text) {
  const bool in_kilo = text.ends_with('k') || text.ends_with('K');
  const auto count = parse_number<std::uint32_t>(text.substr(0, text.size() - (in_kilo ? 1 : 0)));
  if (!count) return std::nullopt;
  return std::int64_t{*count} * (in_kilo ? 1024 : 1);
}

}  // namespace

bool JobFilter::matches(const JobRecord& job) const {
  const auto names_it = [&](const JobSelector& selector) { return selector.matches(job); };
  return !is_void && (!states || contains(*states, job.state)) && (!users || contains(*users, job.uid)) &&
         (groups.empty() || contains(groups, job.gid)) &&
         (jobs.empty() || std::ranges::any_of(jobs, names_it)) && matches_labels(*this, job) &&
         matches_resources(*this, job);
}

bool JobFilter::names_step(const JobRecord& job, int step) const {
  return jobs.empty() || std::ranges::any_of(jobs, [&](const JobSelector& selector) {
           return selector.step.value_or(step) == step && selector.matches(job);
         });
}

bool JobFilter::names_whole(const JobRecord& job) const {
  return jobs.empty() || std::ranges::any_of(jobs, [&](const JobSelector& selector) {
           return !selector.step && selector.matches(job);
         });
}

std::vector<JobId> JobFilter::ids() const {
  std::vector<JobId> distinct;
  for (const JobSelector& selector : jobs) distinct.push_back(selector.id);
  std::ranges::sort(distinct);
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  return distinct;
}

bool JobFilter::narrow(JobRecord& job) const {
  if (!matches(job)) return false;
  keep_named_tasks(job, jobs);
  return true;
}

void keep_matching(std::vector<JobRecord>& jobs, const JobFilter& filter) {
  std::erase_if(jobs, [&](const JobRecord& job) { return !filter.matches(job); });
  for (JobRecord& job : jobs) keep_named_tasks(job, filter.jobs);
}

Result<std::vector<JobState>> parse_states(const Strings& names) {
  std::vector<JobState> every;
  Strings known;
  for (int number = 0; number <= static_cast<int>(JobState::Requeued); ++number) {
    known.emplace_back(state_name(every.emplace_back(static_cast<JobState>(number))));
  }
  std::vector<JobState> states;
  for (const std::string& name : names) {
    if (equal_ignoring_case(name, "all")) return every;
    if (!is_state_name(name)) {
      return fail("Invalid job state specified: {}", name)
          .advise("Valid job states include: {}", join(known, ","));
    }
    if (const auto state = parse_state(name)) states.push_back(*state);
  }
  return states;
}

Result<Bounds> parse_bounds(std::string_view text) {
  const auto [from, to] = cut(text, '-');
  const auto min = parse_count(from);
  const auto max = parse_count(to.value_or(from));
  if (!min || !max || *min > *max) return fail("\"{}\" is not a number or MIN-MAX", text);
  return Bounds{*min, *max};
}

}  // namespace stoker::output
