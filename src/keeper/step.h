#pragma once

#include <map>
#include <set>

#include "keeper/countdown.h"
#include "wire/keeper_messages.h"

namespace stoker {

// The processes of one step, the batch shell's included, and its account.
class Step {
 public:
  struct Task {
    int rank = 0;
    int node = 0;
  };

  // `occupies`: the layout is booked with the StepScheduler.
  Step(StepRecord record, StepLayout layout, bool occupies);

  const StepRecord& record() const { return record_; }
  const StepLayout& layout() const { return layout_; }
  bool occupies() const { return occupies_; }
  Countdown& countdown() { return countdown_; }

  void set_time_limit(Minutes limit) { countdown_.set_limit(record_.time_limit = limit); }
  void note_canceller(std::optional<uid_t> user) { record_.cancelled_by = user; }

  // Whether that rank is still to be started, and then on which of the job's nodes.
  std::optional<int> node_awaiting(int rank) const;
  void task_started(int rank, pid_t pid, int node);
  void task_failed_to_start(int rank);
  // Absent unless the process was one of this step's tasks.
  std::optional<Task> task_ended(pid_t pid, ExitStatus exit, const Usage& usage);
  // No more tasks will be started.
  void give_up_on_the_rest() { awaited_.clear(); }

  bool is_over() const { return running_.empty() && awaited_.empty(); }
  bool is_closed() const { return record_.ended.has_value(); }
  // Settles the account, and kills what the tasks left behind.
  void close(Time now);

  // To the tasks and all below them. `family` is everything below the keeper.
  void signal(const std::vector<Process>& family, int signal) const;
  void signal_tasks_only(int signal) const;
  // It will count as `state` whatever its tasks exit with, and is killed at `kill_at`.
  void condemn(JobState state, Steady::time_point kill_at);
  bool is_condemned() const { return verdict_.has_value(); }
  std::optional<Steady::time_point> kill_at() const { return is_over() ? std::nullopt : kill_at_; }
  void kill(const std::vector<Process>& family);

  const std::map<pid_t, Task>& running() const { return running_; }
  // Updates the account from those of the tasks that are its own.
  void take_in(std::span<const TaskUse> tasks);

 private:
  void kill_leftovers() const;
  std::vector<Process> members(const std::vector<Process>& family) const;

  StepRecord record_;
  StepLayout layout_;
  bool occupies_;
  Countdown countdown_;
  std::map<int, int> awaited_;  // rank to node
  std::map<pid_t, Task> running_;
  std::set<pid_t> sessions_;
  Usage of_ended_tasks_;
  std::optional<JobState> verdict_;
  std::optional<Steady::time_point> kill_at_;
};

}  // namespace stoker
