#include "keeper/step.h"

#include <csignal>

namespace stoker {

Step::Step(StepRecord record, StepLayout layout, bool occupies)
    : record_(std::move(record)),
      layout_(std::move(layout)),
      occupies_(occupies),
      countdown_(Steady::now(), record_.time_limit) {
  for (const StepShare& share : layout_) {
    for (const int rank : share.ranks) awaited_.emplace(rank, share.node);
  }
}

std::optional<int> Step::node_awaiting(int rank) const {
  const auto found = awaited_.find(rank);
  return found == awaited_.end() ? std::nullopt : std::optional{found->second};
}

void Step::task_started(int rank, pid_t pid) {
  awaited_.erase(rank);
  running_.emplace(pid, rank);
  sessions_.push_back(pid);
}

void Step::task_failed_to_start(int rank) {
  awaited_.erase(rank);
  if (record_.exit.succeeded()) record_.exit = {1};
}

std::optional<int> Step::task_ended(pid_t pid, ExitStatus exit, const Usage& usage) {
  const auto task = running_.extract(pid);
  if (!task) return std::nullopt;
  if (exit.shell_code() > record_.exit.shell_code()) record_.exit = exit;
  of_ended_tasks_.user_cpu += usage.user_cpu;
  of_ended_tasks_.system_cpu += usage.system_cpu;
  record_.usage.peak_memory_bytes = std::max(record_.usage.peak_memory_bytes, usage.peak_memory_bytes);
  return task.mapped();
}

void Step::close(Time now) {
  record_.ended = now;
  record_.usage.user_cpu = of_ended_tasks_.user_cpu;
  record_.usage.system_cpu = of_ended_tasks_.system_cpu;
  const JobState by_exit = record_.exit.signal != 0 ? JobState::Cancelled
                           : record_.exit.code != 0 ? JobState::Failed
                                                    : JobState::Completed;
  record_.state = verdict_.value_or(by_exit);
  // Reading /proc takes a millisecond, so first ask whether anything is left. The batch shell's
  // leftovers include the sruns of other steps; they go when the job does.
  const auto has_members = [](pid_t group) { return ::kill(-group, 0) == 0; };
  if (record_.id != kBatchStep && std::ranges::any_of(sessions_, has_members))
    signal(own_descendants(), SIGKILL);
  sessions_ = {};
}

std::vector<Process> Step::members(const std::vector<Process>& family) const {
  std::vector<pid_t> roots;
  for (const auto& [pid, rank] : running_) roots.push_back(pid);
  for (const Process& process : family) {
    if (contains(sessions_, process.session)) roots.push_back(process.id.pid);
  }
  return with_descendants(family, roots);
}

void Step::signal(const std::vector<Process>& family, int signal) const {
  signal_processes(members(family), signal);
}

void Step::signal_tasks_only(int signal) const {
  for (const auto& [pid, rank] : running_) ::kill(pid, signal);
}

void Step::condemn(JobState state, Steady::time_point kill_at) {
  give_up_on_the_rest();
  if (!verdict_) verdict_ = state;
  kill_at_ = std::min(kill_at, kill_at_.value_or(kill_at));
}

void Step::kill(const std::vector<Process>& family) {
  kill_at_.reset();
  signal(family, SIGKILL);
}

void Step::sample(const std::vector<Process>& family, const std::map<pid_t, std::int64_t>& memory) {
  Usage& usage = record_.usage;
  usage.user_cpu = of_ended_tasks_.user_cpu;
  usage.system_cpu = of_ended_tasks_.system_cpu;
  for (const auto& [pid, rank] : running_) {
    std::int64_t bytes = 0;
    for (const Process& process : with_descendants(family, {&pid, 1})) {
      usage.user_cpu += process.user_cpu;
      usage.system_cpu += process.system_cpu;
      bytes += memory.at(process.id.pid);
    }
    usage.peak_memory_bytes = std::max(usage.peak_memory_bytes, bytes);
  }
}

}  // namespace stoker
