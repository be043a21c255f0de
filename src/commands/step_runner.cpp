#include "commands/step_runner.h"

#include <cstring>

#include "base/console.h"
#include "base/files.h"
#include "commands/mpi/step_mpi.h"
#include "commands/step_streams.h"
#include "commands/submission.h"
#include "keeper/task.h"
#include "slurm/hostlist.h"
#include "slurm/multi_prog.h"
#include "slurm/quantities.h"
#include "slurm/variables.h"

namespace stoker {
namespace {

constexpr Seconds kSecondInterrupt{1};
constexpr Seconds kLastOutputPatience{1};

Failure keeper_is_gone(JobId job) { return fail("job {} has ended, or its keeper has died", job); }

bool ends_a_command(int signal) {
  return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
}

Result<StepPlaced> await_placement(const StepPlan& plan, Channel& keeper, SignalSource& signals) {
  const auto unable = [&](Error error) {
    return Failure{std::move(error)}.within(fmt::format("Unable to create step for job {}", plan.job.id));
  };
  std::optional<Steady::time_point> deadline;
  bool has_waited = false;
  while (true) {
    while (auto reply = keeper.next()) {
      if (auto* refusal = reply->message.as<Refusal>()) return unable(std::move(refusal->error));
      if (auto* placed = reply->message.as<StepPlaced>()) {
        if (has_waited && !plan.options.quiet)
          remark("Step created for StepId={}.{}", plan.job.id, placed->id);
        return std::move(*placed);
      }
      if (!reply->message.is<StepWaits>()) continue;
      has_waited = true;
      if (plan.options.immediate) deadline = Steady::now() + *plan.options.immediate;
      if (!plan.options.quiet && !deadline)
        remark("Job {} step creation temporarily disabled, retrying (Requested nodes are busy)", plan.job.id);
    }
    if (keeper.is_closed()) return keeper_is_gone(plan.job.id);
    if (deadline && Steady::now() >= *deadline) {
      return unable(
          {"Requested nodes are busy", "Other steps hold what it needs. --overlap shares with them."});
    }
    Poller poller;
    poller.on(keeper.fd(), POLLIN, [&] { keeper.fill(); });
    poller.on(signals.fd(), POLLIN, [] {});
    poller.until(deadline);
    poller.wait();
    // Once the step is placed, a signal is for its tasks.
    if (const auto caught = signals.next(); caught && ends_a_command(caught->number))
      return unable({"Cancelled pending job step"});
  }
}

// As in Slurm, the working folder is searched too, and srun's PATH counts even if the task will have none.
std::string locate_program(const std::string& name, const std::string& work_dir) {
  if (contains(name, '/')) return name;
  const Strings found = find_programs(name, variable("PATH").value_or("/usr/bin:/bin") + ":" + work_dir);
  return found.empty() ? name : found.front();
}

class RunningStep {
 public:
  RunningStep(StepPlan plan, StepPlaced placed, Channel keeper, SignalSource& signals)
      : plan_(std::move(plan)), step_(std::move(placed)), keeper_(std::move(keeper)), signals_(signals) {}

  Result<ExitStatus> run() {
    TRY(start_mpi());
    TRY(start_tasks());
    hear_keeper();
    while (!has_ended_ && !keeper_.is_closed()) {
      Poller poller;
      streams_.watch(poller);
      if (mpi_) mpi_->watch(poller);
      if (mpi_ && !is_ending_) poller.until(mpi_->verdict_due());
      poller.on(keeper_.fd(), POLLIN, [&] {
        keeper_.fill();
        hear_keeper();
      });
      watch_signals(poller);
      poller.until(patience_ends_);
      poller.wait();
      // After the streams, so that a task's last words come before the news of its end.
      if (!options_.pty) report_failures();
      end_if_mpi_cannot_go_on();
      if (patience_ends_ && Steady::now() >= *patience_ends_) {
        complain(fail("First task exited {}s ago", options_.wait_after_first_exit.count()).error());
        end_step(SIGKILL);
      }
    }
    pass_on_last_output();
    report_failures();
    if (!has_ended_) return keeper_is_gone(plan_.job.id);
    if (mpi_exit_) return *mpi_exit_;
    // Ranks that were never started did not succeed.
    return ended_tasks_ < places_.size() && worst_.succeeded() ? ExitStatus{0, SIGTERM} : worst_;
  }

 private:
  void watch_signals(Poller& poller) {
    poller.on(signals_.fd(), POLLIN, [&] {
      while (const auto caught = signals_.next()) react_to(caught->number);
    });
  }

  // However slow its reader, unless we have been told to go.
  void pass_on_last_output() {
    streams_.take_the_rest();
    std::optional<Steady::time_point> deadline;
    while (streams_.has_backlog() && (!deadline || Steady::now() < *deadline)) {
      if (was_told_to_go_ && !deadline) deadline = Steady::now() + kLastOutputPatience;
      Poller poller;
      streams_.watch(poller);
      watch_signals(poller);
      poller.until(deadline);
      poller.wait();
    }
    streams_.give_terminal_back();
  }

  Result<> start_mpi() {
    const auto type = parse_mpi_type(options_.mpi.empty() ? step_.default_mpi : options_.mpi);
    if (!type) return Failure{type.error()}.within("MpiDefault in slurm.conf");
    if (*type == MpiType::None) return {};
    MpiWorld world = mpi_world(plan_.job.id, step_.id, plan_.job.allocation, step_.layout);
    world.ranks_are_root = plan_.containers != nullptr && plan_.containers->has_root();
    mpi_.emplace(*type, std::move(world));
    return {};
  }

  Result<> start_tasks() {
    const int tasks = static_cast<int>(places_.size());
    std::vector<Strings> commands{plan_.command};
    if (options_.multi_prog) {
      const std::string text = TRY(read_file(plan_.command.front(), kMaxScriptBytes));
      commands = TRY(read_multi_prog(plan_.command.front(), text, tasks,
                                     {plan_.command.begin() + 1, plan_.command.end()}));
    }
    for (Strings& command : commands) {
      if (plan_.containers == nullptr) command.front() = locate_program(command.front(), plan_.work_dir);
    }
    set_step_variables(plan_.environment, plan_.job, step_.id, step_.layout, options_);
    for (int rank = 0; rank < tasks; ++rank) {
      StartTask task{rank,
                     commands[options_.multi_prog ? rank : 0],
                     plan_.environment,
                     {},
                     streams_.is_on_terminal(rank)};
      TRY(bind(task));
      std::vector<Fd> fds = TRY(streams_.open_for(rank));
      if (mpi_) TRY(mpi_->connect(rank, task.environment, fds));
      if (const TaskPlace place = places_[rank]; plan_.containers != nullptr) {
        const int local_tasks = static_cast<int>(step_.layout[place.share].ranks.size());
        task.argv = TRY(plan_.containers->wrap(task.argv, place.share, place.local_id, local_tasks, fds));
      }
      keeper_.send(std::move(task), std::move(fds));
    }
    return {};
  }

  Result<> bind(StartTask& task) const {
    const TaskPlace place = places_[task.rank];
    const StepShare& share = step_.layout[place.share];
    const NodeShare& node = plan_.job.allocation[share.node];
    const Resources& asked = plan_.request.resources;
    GpuBinding implied;
    if (asked.gpus_per_task) implied = {GpuBinding::Kind::PerTask, asked.gpus_per_task->count};
    if (asked.tasks_per_gpu) implied = {GpuBinding::Kind::Single, *asked.tasks_per_gpu};
    const GpuBinding binding = options_.gpu_binding.value_or(implied);

    task.cpus = TRY(bind_cpus(options_.cpu_binding, node, share, place.local_id));
    const std::vector<int> gpus = bind_gpus(binding, node, share, place.local_id, task.cpus);
    set_task_variables(task.environment, plan_.job, step_.layout, place, gpus);
    if (options_.cpu_binding.verbose)
      remark("cpu-bind: {}, task {}: {}", node.node, task.rank,
             task.cpus.empty() ? "not bound" : "CPUs " + join(task.cpus, ","));
    if (binding.verbose)
      remark("gpu-bind: {}, task {}: GPUs {}", node.node, task.rank,
             task.environment.get("SLURM_STEP_GPUS").value_or("none"));
    return {};
  }

  void hear_keeper() {
    while (const auto news = keeper_.next()) {
      news->message.visit(Overloaded{
          [&](const TaskEnded& task) { task_ended(task); },
          [&](StepEnded) { has_ended_ = true; },
          [&](const Refusal& refusal) { complain(refusal.error); },
          [&](const JobNotice& notice) { remark("{}", notice.text); },
          [&](Revoked revoked) {
            if (std::exchange(is_ending_, true)) return;
            complain(fail("*** STEP {} ON {} CANCELLED AT {}{} ***", name(), node_of(0),
                          format_date(wall_clock()), cause_suffix(revoked.why))
                         .error());
          },
          [](const auto&) {},
      });
    }
  }

  void task_ended(const TaskEnded& task) {
    if (mpi_) mpi_->task_ended(task.rank, task.exit);
    if (++ended_tasks_ == 1 && options_.wait_after_first_exit > 0s)
      patience_ends_ = Steady::now() + options_.wait_after_first_exit;
    if (task.exit.succeeded()) return;
    if (task.exit.shell_code() > worst_.shell_code()) worst_ = task.exit;
    failures_[{node_of(task.rank), task.exit.signal != 0
                                       ? strsignal(task.exit.signal)
                                       : fmt::format("Exited with exit code {}", task.exit.code)}]
        .push_back(task.rank);
    if (options_.kill_on_bad_exit && !is_ending_ && ended_tasks_ < places_.size()) {
      report_failures();
      remark("Terminating StepId={}", name());
      end_step(SIGTERM);
    }
  }

  void end_if_mpi_cannot_go_on() {
    const auto verdict = mpi_ && !is_ending_ ? mpi_->verdict() : std::nullopt;
    if (!verdict) return;
    complain(*verdict);
    // The cause, rather than the signal that ends the rest.
    mpi_exit_ = ExitStatus{verdict->exit_code};
    if (has_ended_) return;
    remark("Terminating StepId={}", name());
    end_step(SIGKILL);
  }

  void report_failures() {
    for (auto& [what, ranks] : std::exchange(failures_, {})) {
      std::ranges::sort(ranks);
      complain(
          fail("{}: task{} {}: {}", what.first, ranks.size() > 1 ? "s" : "", fold_numbers(ranks), what.second)
              .error());
    }
  }

  void react_to(int signal) {
    if (signal == SIGWINCH) return streams_.window_changed();
    if (signal == SIGPIPE) return;
    if (signal == SIGTERM || signal == SIGHUP) {
      was_told_to_go_ = true;
      if (!is_ending_) remark("forcing job termination");
      return end_step(SIGKILL);
    }
    if (signal != SIGINT || options_.disable_status) return keeper_.send(SendSignal{signal});
    // One Ctrl-C is often a slip, and the step may have run for days.
    const bool is_second =
        Steady::now() < std::exchange(interrupt_counts_until_, Steady::now() + kSecondInterrupt);
    was_told_to_go_ = was_told_to_go_ || is_second || is_ending_ || has_ended_;
    if (is_ending_) return end_step(SIGKILL);
    if (!is_second && !options_.quit_on_interrupt) {
      return remark("interrupt (one more within 1 sec to abort)\nStepId={}: {} running", name(),
                    counted(static_cast<int>(places_.size() - ended_tasks_), "task"));
    }
    remark("sending Ctrl-C to StepId={}", name());
    end_step(SIGINT);
  }

  void end_step(int signal) {
    is_ending_ = true;
    patience_ends_.reset();
    keeper_.send(EndStep{signal});
  }

  std::string name() const { return fmt::format("{}.{}", plan_.job.id, step_.id); }
  const std::string& node_of(int rank) const {
    return plan_.job.allocation[step_.layout[places_.at(rank).share].node].node;
  }

  StepPlan plan_;
  const Options& options_ = plan_.options;
  StepPlaced step_;
  Channel keeper_;
  SignalSource& signals_;
  std::vector<TaskPlace> places_ = task_places(step_.layout);
  StepStreams streams_{options_, plan_.job, step_.id, step_.layout, plan_.work_dir};
  std::optional<StepMpi> mpi_;

  std::size_t ended_tasks_ = 0;
  ExitStatus worst_;
  std::optional<ExitStatus> mpi_exit_;
  std::map<std::pair<std::string, std::string>, std::vector<int>>
      failures_;  // ranks, by node and what happened
  std::optional<Steady::time_point> patience_ends_;
  Steady::time_point interrupt_counts_until_;
  bool was_told_to_go_ = false;
  bool is_ending_ = false;
  bool has_ended_ = false;
};

}  // namespace

Result<ExitStatus> run_step(StepPlan plan, Channel keeper, SignalSource& signals) {
  keeper.send(StartStep{plan.request, plan.work_dir, inheritance_for(plan.options)});
  // Only now, since the tasks get the limits that we were given. We need up to four descriptors for each.
  lift_soft_limits();
  StepPlaced placed = TRY(await_placement(plan, keeper, signals));
  return RunningStep{std::move(plan), std::move(placed), std::move(keeper), signals}.run();
}

}  // namespace stoker
