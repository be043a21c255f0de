#include "keeper/step.h"

#include <csignal>

#include "meter/footprint.h"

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

void Step::task_started(int rank, pid_t pid, int node) {
  awaited_.erase(rank);
  running_.emplace(pid, Task{rank, node});
  sessions_.insert(pid);
}

void Step::task_failed_to_start(int rank) {
  awaited_.erase(rank);
  if (record_.exit.succeeded()) record_.exit = {1};
}

std::optional<Step::Task> Step::task_ended(pid_t pid, ExitStatus exit, const Usage& usage) {
  const auto task = running_.extract(pid);
  if (!task) return std::nullopt;
  if (exit.shell_code() > record_.exit.shell_code()) record_.exit = exit;
  add_usage(of_ended_tasks_, usage);
  return task.mapped();
}

void Step::close(Time now) {
  record_.ended = now;
  take_in({});
  const JobState by_exit = record_.exit.signal != 0 ? JobState::Cancelled
                           : record_.exit.code != 0 ? JobState::Failed
                                                    : JobState::Completed;
  record_.state = verdict_.value_or(by_exit);
  // The batch shell's leftovers include the sruns of other steps; they go when the job does.
  if (record_.id != kBatchStep) kill_leftovers();
  sessions_ = {};
}

void Step::kill_leftovers() const {
  // A daemon has left the task's session and become the keeper's child, but still names its step.
  std::vector<pid_t> daemons = own_children();
  std::erase_if(daemons,
                [&](pid_t pid) { return !has_variable(pid, fmt::format("SLURM_STEP_ID={}", record_.id)); });
  // Reading all of /proc takes a millisecond, so first ask whether anything is left.
  if (daemons.empty() && std::ranges::none_of(sessions_, [](pid_t group) { return ::kill(-group, 0) == 0; }))
    return;
  const std::vector<Process> family = own_descendants();
  signal(family, SIGKILL);
  signal_processes(with_descendants(family, daemons), SIGKILL);
}

std::vector<Process> Step::members(const std::vector<Process>& family) const {
  std::vector<pid_t> roots;
  for (const auto& [pid, task] : running_) roots.push_back(pid);
  for (const Process& process : family) {
    if (sessions_.contains(process.session)) roots.push_back(process.id.pid);
  }
  return with_descendants(family, roots);
}

void Step::signal(const std::vector<Process>& family, int signal) const {
  signal_processes(members(family), signal);
}

void Step::signal_tasks_only(int signal) const {
  // Queued, so that a task which only stands by for another can tell that it alone has got it.
  for (const auto& [pid, task] : running_) sigqueue(pid, signal, {});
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

void Step::take_in(std::span<const TaskUse> tasks) {
  Usage usage{.peak_memory_bytes = record_.usage.peak_memory_bytes};
  add_usage(usage, of_ended_tasks_);
  for (const TaskUse& task : tasks) {
    if (running_.contains(task.pid)) add_usage(usage, task.usage);
  }
  record_.usage = usage;
}

}  // namespace stoker
