#include "keeper/keeper.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/files.h"
#include "base/poller.h"
#include "base/process.h"
#include "base/socket.h"
#include "meter/footprint.h"
#include "slurm/container_options.h"
#include "slurm/log_names.h"
#include "slurm/quantities.h"

namespace stoker {
namespace {

// For the srun or salloc that asked for the job to turn up. It may have died while no engine was there to
// notice.
constexpr Seconds kHolderPatience{30};
constexpr Millis kSweepInterval{100};
// Before a --signal whose lead is the whole time limit, or more.
constexpr Seconds kTimeToSetTraps{10};
// What Slurm records for a job whose log could not be opened.
constexpr ExitStatus kLaunchFailure{0, 53};

std::int64_t size_of(const Fd& log) { return std::max<off_t>(lseek(log.get(), 0, SEEK_END), 0); }

}  // namespace

bool keep_job(Fd listener, Fd engine_lock, Traffic traffic) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  auto caller = accept_peer(listener.get());
  if (!caller) return false;
  Channel engine{std::move(caller->socket)};
  auto first = engine.receive();
  auto* launch = first ? first->message.as<Launch>() : nullptr;
  if (launch == nullptr) return false;
  auto journal = Journal::claim(launch->journal_path);
  if (!journal) {
    engine.send(Outcome{Outcome::Cause::NeverStarted, journal.error().message, wall_clock(), kLaunchFailure});
    return false;
  }
  engine_lock.close();
  const mode_t own_umask = umask(0);
  umask(own_umask);
  Keeper keeper{std::move(*launch),  std::move(first->fds), *std::move(journal),
                std::move(listener), std::move(engine),     traffic};
  keeper.run();
  umask(own_umask);
  return keeper.has_left_no_trace();
}

Keeper::Keeper(Launch launch, std::vector<Fd> namespaces, Journal journal, Fd listener, Channel engine,
               Traffic traffic)
    : launch_(std::move(launch)),
      site_{std::move(namespaces), launch_.variables_to_hide, launch_.journal_path,
            launch_.confinement.has_value()},
      journal_(std::move(journal)),
      listener_(std::move(listener)),
      meter_(meter_for(job_, launch_.recording_folder, launch_.upkeep, traffic)) {
  sessions_.push_back({.channel = std::move(engine), .is_engine = true, .may_give_orders = true});
}

void Keeper::run() {
  auto started = prepare();
  of_earlier_children_ = usage_of_children();
  if (started && job_.request.is_batch) started = start_batch_shell();
  if (!started) {
    if (outcome_.cause != Outcome::Cause::PrologFailed) outcome_.cause = Outcome::Cause::NeverStarted;
    outcome_.explanation = started.error().message;
    main_has_ended(kLaunchFailure);
    // No step may start: this process may still be root.
    return finish();
  }
  if (!job_.request.is_batch) holder_due_ = Steady::now() + kHolderPatience;
  obey(launch_.orders);
  serve(sessions_.front());
  while (!main_is_over_ || awaits_steps() || has_children_) {
    if (main_is_over_ && !awaits_steps()) kill_everything();
    wait_for_events();
    check_clocks();
  }
  finish();
}

// A confined keeper has changed its groups, a meter watches whatever is below this process, and a prolog or
// an epilog may leave a process there.
bool Keeper::has_left_no_trace() const {
  return !launch_.confinement && meter_.pid() == 0 && outcome_.cause == Outcome::Cause::Exited &&
         launch_.upkeep.prolog.empty() && launch_.upkeep.epilog.empty() && journal_.is_flushed();
}

Result<> Keeper::start_batch_shell() {
  const std::string script = TRY(read_file(launch_.script_path, 0));
  const LogPaths paths = log_paths(job_);
  umask(launch_.inheritance.umask);
  // Making the log's folder must not turn a mistyped --chdir into a new one.
  const std::string& work_dir = job_.request.work_dir;
  if (paths.output.starts_with(work_dir + "/") && !exists(work_dir))
    return fail("its working folder {} does not exist", work_dir);
  const mode_t log_mode = launch_.confinement ? kPrivateLogMode : 0666;
  const Fd output = TRY(open_log(paths.output, !job_.request.append, log_mode));
  error_log_ = TRY(paths.error == paths.output ? duplicate(output.get())
                                               : open_log(paths.error, !job_.request.append, log_mode));
  const Fd input = TRY(open_file(paths.input, O_RDONLY | O_NONBLOCK));
  set_nonblocking(input.get(), false);

  const NodeShare& node = job_.allocation.front();
  StepRecord record{.id = kBatchStep,
                    .name = "batch",
                    .nodes = {node.node},
                    .resources = totals(Allocation{node}),
                    .started = *job_.started,
                    .output_offset = size_of(output),
                    .error_offset = size_of(error_log_)};
  record.resources.tasks = 1;
  Strings argv = batch_command(cut(script, '\n').before, launch_.script_path, job_.request.arguments,
                               launch_.commands_folder);
  if (read_container_request(container_settings_from(launch_.environment, true))
          .value_or(ContainerRequest{})
          .is_wanted())
    argv.insert(argv.begin(), {own_executable(), "image", "enter-batch", launch_.script_path});
  const pid_t shell = TRY(start_task_in_place(site_, {node,
                                                      job_.request.work_dir,
                                                      launch_.inheritance,
                                                      std::move(argv),
                                                      std::move(launch_.environment),
                                                      {input.get(), output.get(), error_log_.get()}}));
  has_children_ = true;
  journal_.note(shell);
  Step& step = steps_.emplace_back(std::move(record), StepLayout{}, false);
  step.task_started(0, shell, 0);
  tell_engine(StepNews{step.record()});
  return {};
}

void Keeper::wait_for_events() {
  Poller poller;
  poller.on(signals_.fd(), POLLIN, [&] {
    while (const auto caught = signals_.next()) {
      // The machine is shutting down, or somebody wants this job gone.
      if (caught->number != SIGTERM || kill_at_) continue;
      outcome_.cause = Outcome::Cause::Lost;
      outcome_.explanation = "its keeper was told to terminate";
      terminate(JobState::NodeFail);
    }
    reap();
  });
  for (Session& session : sessions_) {
    session.channel.flush();
    poller.on(session.channel.fd(), POLLIN | (session.channel.has_output() ? POLLOUT : 0), [&] {
      session.channel.fill();
      serve(session);
    });
  }
  if (has_room_for_callers()) poller.on(listener_.get(), POLLIN, [&] { accept_callers(); });
  poller.on(meter_.fd(), meter_.events(), [&] {
    if (const auto swept = meter_.hear()) {
      take_in(*swept);
      watch_idle_gpus(*swept);
    }
  });

  poller.until(meter_.due());
  poller.until(holder_due_);
  if (watch_) poller.until(watch_->due());
  if (kill_at_) {
    poller.until(main_is_over_ && !awaits_steps() ? Steady::now() + kSweepInterval
                                                  : std::max(*kill_at_, Steady::now() + kSweepInterval));
  } else {
    poller.until(countdown_.due());
    if (!has_warned_) poller.until(warning_due());
  }
  for (Step& step : steps_)
    poller.until(step.is_condemned() || step.is_closed() ? step.kill_at() : step.countdown().due());
  poller.wait();

  for (Session& session : sessions_) {
    if (session.channel.is_closed()) hang_up(session);
  }
  sessions_.remove_if([](const Session& session) { return session.channel.is_closed(); });
  steps_.remove_if([&](const Step& step) {
    return step.is_closed() && std::ranges::find(sessions_, &step, &Session::step) == sessions_.end();
  });
  place_waiting_steps();
}

void Keeper::reap() {
  int status = 0;
  rusage counted{};
  pid_t pid = 0;
  while ((pid = wait4(-1, &status, WNOHANG, &counted)) > 0) {
    const ExitStatus exit = ExitStatus::from_wait(status);
    if (!exit.succeeded()) notice_oom_kill();
    int node = 0;
    for (Step& step : steps_) {
      const auto task = step.task_ended(pid, exit, usage_from(counted));
      if (!task) continue;
      node = task->node;
      tell_owner(step, TaskEnded{task->rank, exit});
      close_if_over(step);
      if (step.record().id == kBatchStep) main_has_ended(exit);
      break;
    }
    add_usage(ended_by_node_[node], usage_from(counted));
  }
  has_children_ = pid == 0;
}

std::optional<Steady::time_point> Keeper::warning_due() const {
  const auto& warning = job_.request.warning_signal;
  const auto due = warning ? countdown_.due(warning->before) : std::nullopt;
  return due && *due <= started_ ? started_ + kTimeToSetTraps : due;
}

void Keeper::check_clocks() {
  if (const auto& warning = job_.request.warning_signal; warning && !kill_at_) {
    // A limit that has been extended earns another warning.
    const bool is_due = has_come(warning_due());
    if (is_due && !has_warned_)
      deliver({warning->number, warning->batch_shell_only ? SignalTarget::BatchShell : SignalTarget::Steps});
    if (!countdown_.is_paused()) has_warned_ = is_due;
  }
  if (has_come(countdown_.due()) && !kill_at_) {
    outcome_.cause = Outcome::Cause::TimedOut;
    terminate(JobState::Timeout);
  }
  if (has_come(holder_due_)) {
    outcome_.cause = Outcome::Cause::Abandoned;
    main_has_ended({});
  }
  if (watch_ && has_come(watch_->due())) watch_limits();
  if (has_come(kill_at_) && has_children_) kill_everything();
  for (Step& step : steps_) {
    if (has_come(step.countdown().due()) && !step.is_condemned()) end_step(step, JobState::Timeout, SIGTERM);
    if (has_come(step.kill_at())) step.kill(own_descendants());
  }
  if (has_come(meter_.due())) meter_.sweep(sweep_order());
}

void Keeper::obey(const Orders& orders) {
  countdown_.set_limit(orders.time_limit);
  if (orders.stop) return terminate(*orders.stop);
  if (orders.suspended == countdown_.is_paused() || kill_at_) return;
  const auto set_clock = [&, now = Steady::now()](Countdown& clock) {
    orders.suspended ? clock.pause(now) : clock.resume(now);
  };
  set_clock(countdown_);
  for (Step& step : steps_) set_clock(step.countdown());
  // Twice, for what was forked while the first list was being read.
  for (int round = 0; round < (orders.suspended ? 2 : 1); ++round)
    signal_processes(own_descendants(), orders.suspended ? SIGSTOP : SIGCONT);
}

void Keeper::deliver(const SendSignal& order) {
  const std::vector<Process> family = own_descendants();
  for (Step& step : steps_) {
    const bool is_batch = step.record().id == kBatchStep;
    if (order.step) {
      if (order.step != step.record().id) continue;
      if (order.signal == SIGKILL) {
        step.note_canceller(order.sender);
        end_step(step, JobState::Cancelled, SIGKILL);
      } else {
        step.signal(family, order.signal);
      }
    } else if (order.target == SignalTarget::BatchShell) {
      if (is_batch) step.signal_tasks_only(order.signal);
    } else if (!is_batch || order.target == SignalTarget::Everything) {
      step.signal(family, order.signal);
    }
  }
}

void Keeper::terminate(JobState why) {
  if (kill_at_) return;
  kill_at_ = Steady::now() + launch_.kill_wait;
  if (error_log_) {
    set_nonblocking(error_log_.get());  // a log may be a pipe that nobody reads
    const std::string line =
        fmt::format("stoker: error: *** JOB {} ON {} CANCELLED AT {}{} ***\n", job_.id,
                    job_.allocation.front().node, format_date(wall_clock()), cause_suffix(why));
    std::ignore = write(error_log_.get(), line.data(), line.size());
    set_nonblocking(error_log_.get(), false);
  }
  for (Session& session : sessions_) {
    if (session.is_engine) continue;
    session.channel.post(Revoked{why});
    session.channel.flush();
  }
  const std::vector<Process> family = own_descendants();
  signal_processes(family, SIGCONT);
  signal_processes(family, SIGTERM);
  for (Step& step : steps_) {
    step.condemn(why == JobState::OutOfMemory ? why : JobState::Cancelled, *kill_at_);
    close_if_over(step);
  }
  if (!job_.request.is_batch) main_has_ended({0, SIGTERM});
}

// The batch shell has exited, or the holder has let go. Steps that still run get the usual time to end.
void Keeper::main_has_ended(ExitStatus exit) {
  if (std::exchange(main_is_over_, true)) return;
  outcome_.exit = exit;
  holder_due_.reset();
  if (kill_at_) return;
  kill_at_ = Steady::now() + launch_.kill_wait;
  for (Step& step : steps_) end_step(step, JobState::Cancelled, SIGTERM);
}

// A step counts until its srun has gone, since that may still be passing on the last output.
bool Keeper::awaits_steps() const {
  const auto is_unfinished = [&](const Step& step) {
    return !step.is_closed() || std::ranges::find(sessions_, &step, &Session::step) != sessions_.end();
  };
  return !has_come(kill_at_) && std::ranges::any_of(steps_, is_unfinished);
}

void Keeper::finish() {
  for (Step& step : steps_) {
    step.give_up_on_the_rest();
    close_if_over(step);
  }
  outcome_.ended = wall_clock();
  settle_usage();
  std::ranges::sort(outcome_.steps, {}, &StepRecord::id);
  tidy_up();
  gpu_locks_.clear();
  journal_.close(outcome_);
  tell_engine(outcome_);
  for (Session& session : sessions_) session.channel.flush();
  // Jobs may be waiting for what this one held.
  const bool has_engine = std::ranges::any_of(sessions_, &Session::is_engine);
  if (!has_engine && !engine_said_farewell_) start_engine();
  if (!journal_.flush()) guard_outcome();
}

// The disk is full, and we alone know how the job ended: until it has room, or an engine has stored that and
// removed the journal.
void Keeper::guard_outcome() {
  sessions_.clear();
  while (!journal_.flush() && exists(launch_.journal_path)) {
    if (!wait_until_readable(listener_.get(), Steady::now() + kSweepInterval)) continue;
    if (auto caller = accept_peer(listener_.get())) Channel{std::move(caller->socket)}.send(outcome_);
  }
  // The same disk has probably stopped the engine.
  if (exists(launch_.journal_path) && !engine_said_farewell_) start_engine();
}

void Keeper::start_engine() const {
  // As a sibling: whatever is below a keeper belongs to its job.
  if (launch_.engine_command.empty() || syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0) != 0) return;
  arrange_descriptors({-1, -1, -1});
  leave_starter();
  _exit(exec_command(launch_.engine_command, Environment::current()));
}

void Keeper::tell_engine(const Message& message) {
  for (Session& session : sessions_) {
    if (session.is_engine) session.channel.post(message);
  }
}

}  // namespace stoker
