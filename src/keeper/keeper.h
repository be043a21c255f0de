// One job's keeper: the subreaper that owns its processes and its time limit.
//
// It needs no engine once it has been launched. Whoever sends it Orders is its engine from then on,
// and the outcome goes into the journal before it goes to anyone, so the engine may die at any moment.
#pragma once

#include <list>

#include "base/signals.h"
#include "keeper/idle_watch.h"
#include "keeper/journal.h"
#include "keeper/limit_watch.h"
#include "keeper/meter.h"
#include "keeper/step.h"
#include "keeper/task.h"
#include "sched/step_scheduler.h"
#include "wire/channel.h"

namespace stoker {

// In a process without children. The first caller on `listener` brings the Launch. `engine_lock` is held
// until the job is claimed: whoever gets the lock next can tell from the journals what was started. True if
// the process is afterwards as good as a fresh one.
bool keep_job(Fd listener, Fd engine_lock, Traffic traffic);

class Keeper {
 public:
  Keeper(Launch launch, std::vector<Fd> namespaces, Journal journal, Fd listener, Channel engine,
         Traffic traffic);

  // Returns when no process of the job is left.
  void run();
  bool has_left_no_trace() const;

 private:
  struct Session {
    Channel channel;
    bool is_engine = false;
    bool may_give_orders = false;  // it is whoever started us, and not merely the job's owner
    bool is_holder = false;
    std::optional<StartStep> request;
    bool was_told_to_wait = false;
    Step* step = nullptr;
  };

  // keeper.cpp: the job as a whole.
  Result<> start_batch_shell();
  void wait_for_events();
  void reap();
  std::optional<Steady::time_point> warning_due() const;
  void check_clocks();
  void obey(const Orders& orders);
  void deliver(const SendSignal& order);
  void terminate(JobState why);
  void main_has_ended(ExitStatus exit);
  bool awaits_steps() const;
  void finish();
  void guard_outcome();
  void start_engine() const;
  void tell_engine(const Message& message);

  // containment.cpp
  Result<> prepare();
  Result<> confine(const Confinement& confinement);
  void watch_limits();
  void notice_oom_kill();
  void end_for_memory(std::string explanation);
  void kill_everything() const;
  void tidy_up();

  // gpu_upkeep.cpp
  void show_gpu_locks(Session& engine) const;
  void watch_idle_gpus(const Swept& swept);

  // metering.cpp: what the job and its steps use.
  Sweep sweep_order() const;
  void take_in(const Swept& swept);
  void share_out(StepRecord& step) const;
  void settle_usage();

  // sessions.cpp: those who connect, and their steps.
  bool has_room_for_callers() const;
  void accept_callers();
  void serve(Session& session);
  void handle(Session& session, Received& received);
  void hang_up(Session& session);
  void join(Session& session, Join::Role role);
  void place_waiting_steps();
  void launch_task(Session& session, StartTask& task, const std::vector<Fd>& fds);
  void end_step(Step& step, JobState why, int signal);
  void close_if_over(Step& step);
  void tell_owner(const Step& step, const Message& message);

  Launch launch_;
  const JobRecord& job_ = launch_.job;
  JobSite site_;
  Journal journal_;
  Fd listener_;
  SignalSource signals_{SIGCHLD, SIGTERM, SIGPIPE};
  std::list<Session> sessions_;
  bool engine_said_farewell_ = false;

  StepScheduler step_scheduler_{job_};
  std::list<Step> steps_;  // that are open, or whose srun is still connected
  std::list<Session*> waiting_;
  int next_step_id_ = 0;
  Fd error_log_;

  Steady::time_point started_ = Steady::now();
  Countdown countdown_{started_, launch_.orders.time_limit};
  bool has_warned_ = false;
  std::optional<Steady::time_point> holder_due_;
  std::optional<Steady::time_point> kill_at_;  // set once the job is ending
  bool has_children_ = false;
  bool main_is_over_ = false;
  Outcome outcome_;
  std::optional<LimitWatch> watch_;
  std::vector<Fd> gpu_locks_;
  IdleWatch idle_watch_{launch_.upkeep};

  Meter meter_;
  std::vector<Usage> ended_by_node_{job_.allocation.size()};
  Usage of_earlier_children_;  // a prolog's, and those of jobs that this process has kept before
  Usage metered_;
  Trace joules_{128};  // of the job so far
};

}  // namespace stoker
