#include "engine/well_formed.h"

#include "wire/channel.h"

namespace stoker {
namespace {

// Of the texts that everybody's squeue lists.
constexpr std::size_t kLongestText = 4096;
constexpr std::size_t kMostItems = 100'000;
constexpr MiB kMostMemory = MiB{1} << 40;
constexpr Time kLatestTime{std::chrono::years{10'000}};

bool is_sound(const IndexSet& indices) {
  int last = -1;
  return indices.runs.size() <= kMaxArrayTasks &&
         std::ranges::all_of(indices.runs, [&](const IndexSet::Run& run) {
           return run.first > std::exchange(last, run.last) && run.last >= run.first && run.stride > 0 &&
                  std::cmp_less_equal(run.stride, kMaxArrayTasks + 1) && run.last <= kNoLimit - run.stride &&
                  (run.last - run.first) % run.stride == 0;
         });
}

bool is_sound(const JobSelector& job) { return !job.tasks || (!job.tasks->empty() && is_sound(*job.tasks)); }

bool is_sound(const Resources& asked) {
  for (const auto& count :
       {asked.tasks, asked.tasks_per_node, asked.tasks_per_socket, asked.tasks_per_core, asked.tasks_per_gpu,
        asked.cpus_per_task, asked.cpus_per_gpu, asked.min_cpus_per_node, asked.sockets_per_node,
        asked.cores_per_socket, asked.threads_per_core, asked.min_nodes}) {
    if (count.value_or(1) < 1) return false;
  }
  for (const auto& gpus : {asked.gpus, asked.gpus_per_node, asked.gpus_per_socket, asked.gpus_per_task}) {
    if (gpus && gpus->count < 0) return false;
  }
  for (const auto& memory :
       {asked.memory_per_node, asked.memory_per_cpu, asked.memory_per_gpu, {asked.tmp_disk}}) {
    if (memory.value_or(0) < 0 || memory > kMostMemory) return false;
  }
  return asked.max_nodes.value_or(kNoLimit) >= asked.min_nodes.value_or(1) &&
         std::ranges::none_of(asked.other_gres, [](const Gres& gres) { return gres.count < 0; });
}

bool is_sound(const JobRequest& request) {
  for (const auto& limit : {request.time_limit, request.min_time}) {
    if (limit.value_or(0min) < 0min || limit > kUnlimitedTime) return false;
  }
  for (const auto& time : {request.begin, request.deadline}) {
    if (time.value_or(Time{}) < Time{} || time > kLatestTime) return false;
  }
  const auto is_known = [](const Dependency& term) {
    return term.kind >= Dependency::Kind::After && term.kind <= Dependency::Kind::Singleton &&
           term.status >= Dependency::Status::Unfulfilled && term.status <= Dependency::Status::Failed &&
           term.delay >= 0min && term.delay <= kUnlimitedTime;
  };
  const Seconds interval = request.sample_interval.value_or(0s);
  return is_sound(request.resources) && std::ranges::all_of(request.dependencies.terms, is_known) &&
         interval >= 0s && interval <= kUnlimitedTime &&
         (!request.array || (is_sound(request.array->indices) && request.array->throttle >= 0));
}

Result<> check_length(std::string_view what, std::string_view text) {
  if (text.size() <= kLongestText) return {};
  return fail("{} is longer than the {} bytes that a shared engine takes", what, kLongestText);
}

Result<> check_count(std::string_view what, std::size_t count) {
  if (count <= kMostItems) return {};
  return fail("one request to a shared engine may name at most {} {}", kMostItems, what);
}

Result<> unless_sound(bool is_sound) {
  if (is_sound) return {};
  return fail("the request holds a value that is out of range");
}

Result<> check_submission(const Submit& order) {
  const JobRequest& request = order.submission.request;
  if (order.rehearse_on || order.rehearsal != 0)
    return fail("a shared engine runs no rehearsals").advise("Add --on own.");
  TRY(check_length("the job's name", request.name));
  TRY(check_length("the comment", request.comment));
  TRY(check_length("the constraint", request.resources.constraint + request.resources.preference));
  TRY(check_length("the list of partitions", join(request.partitions, ",")));
  TRY(check_count("dependencies", request.dependencies.terms.size()));
  return unless_sound(is_sound(request));
}

}  // namespace

Result<> check_well_formed(const Message& request) {
  return request.visit(
      Overloaded{[](const Submit& order) { return check_submission(order); },
                 [](const ControlJobs& order) -> Result<> {
                   TRY(check_count("jobs", order.jobs.size()));
                   return unless_sound(
                       order.action >= JobAction::Cancel && order.action <= JobAction::Resume &&
                       std::ranges::all_of(order.jobs, [](const JobSelector& job) { return is_sound(job); }));
                 },
                 [](const UpdateJob& order) -> Result<> {
                   TRY(check_length("the update", join(order.settings, " ")));
                   return unless_sound(is_sound(order.job));
                 },
                 [](const ListQueue& query) { return check_count("jobs", query.ids.size()); },
                 [](const ListHistory& query) { return check_count("jobs", query.ids.size()); },
                 [](const OverviewQuery& query) { return check_length("the filter", query.text); },
                 [](const LendSpawner&) -> Result<> { return fail("a shared engine borrows no spawner"); },
                 [](const auto&) { return Result<>{}; }});
}

}  // namespace stoker
