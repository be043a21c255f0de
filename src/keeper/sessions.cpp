// The keeper's side of its conversations with the engine, srun and salloc.
#include "base/socket.h"
#include "keeper/gpu_mask.h"
#include "keeper/keeper.h"
#include "keeper/shortage.h"

namespace stoker {
namespace {

// A keeper without descriptors could not find its processes to end them.
constexpr int kSpareDescriptors = 64;
constexpr std::size_t kMostInputBytes = 64 * kBytesPerMiB;

bool is_short_of_descriptors(int newest) { return newest >= sysconf(_SC_OPEN_MAX) - kSpareDescriptors; }

}  // namespace

// Without it they wait in the backlog. In a shared engine, users are turned away before it comes to that.
bool Keeper::has_room_for_callers() const { return sessions_.size() < most_connections(); }

void Keeper::accept_callers() {
  // So many at a time, or a flood of them would keep us from the clock.
  for (int left = kSpareDescriptors; left > 0 && has_room_for_callers(); --left) {
    auto caller = accept_anybody(listener_.get());
    if (!caller) return;
    const bool may_give_orders = caller->uid == getuid() || caller->uid == 0;
    if (!may_give_orders && (caller->uid != job_.uid || is_short_of_descriptors(caller->socket.get())))
      continue;
    sessions_.push_back({.channel = Channel{std::move(caller->socket)}, .may_give_orders = may_give_orders});
  }
}

void Keeper::serve(Session& session) {
  while (auto received = session.channel.next()) handle(session, *received);
  if (!session.may_give_orders && session.channel.input_burden() > kMostInputBytes) session.channel.hang_up();
}

void Keeper::handle(Session& session, Received& received) {
  received.message.visit(Overloaded{
      [&](const Orders& orders) {
        if (!session.may_give_orders) return;
        if (!std::exchange(session.is_engine, true)) {
          engine_said_farewell_ = false;
          show_gpu_locks(session);
          for (const StepRecord& step : outcome_.steps) session.channel.post(StepNews{step});
          for (const Step& step : steps_) session.channel.post(StepNews{step.record()});
        }
        obey(orders);
      },
      [&](SendSignal order) {
        if (session.step != nullptr) order.step = session.step->record().id;
        deliver(order);
      },
      [&](LimitStep order) {
        for (Step& step : steps_) {
          if (step.record().id == order.step) step.set_time_limit(order.time_limit);
        }
      },
      [&](GpuLock) {
        if (session.is_engine) std::ranges::move(received.fds, std::back_inserter(gpu_locks_));
      },
      [&](Farewell) { engine_said_farewell_ = session.may_give_orders; },
      [&](WakeEngine) {
        start_engine();
        session.channel.post(Done{});
      },
      [&](Join request) { join(session, request.role); },
      [&](ReleaseJob release) {
        if (session.is_holder) main_has_ended(release.exit);
      },
      [&](StartStep& request) {
        if (session.request) return;
        session.request = std::move(request);
        waiting_.push_back(&session);
      },
      [&](StartTask& task) { launch_task(session, task, received.fds); },
      [&](EndStep order) {
        if (session.step != nullptr && !kill_at_) end_step(*session.step, JobState::Cancelled, order.signal);
      },
      [](const auto&) {},
  });
}

void Keeper::hang_up(Session& session) {
  waiting_.remove(&session);
  if (session.step != nullptr && !kill_at_) end_step(*session.step, JobState::Cancelled, SIGKILL);
  if (session.is_holder && !main_is_over_) {
    outcome_.cause = Outcome::Cause::Abandoned;
    main_has_ended({0, SIGHUP});
  }
}

void Keeper::join(Session& session, Join::Role role) {
  if (role != Join::Role::Visitor && holder_due_) {
    holder_due_.reset();
    session.is_holder = role == Join::Role::Holder;
  }
  session.channel.post(Joined{site_.gpu_mask ? as_seen_behind_mask(job_) : job_});
}

void Keeper::place_waiting_steps() {
  waiting_.remove_if([&](Session* session) {
    const StepRequest& request = session->request->request;
    auto placed =
        kill_at_ ? fail("Job/step already completing or completed") : step_scheduler_.place(request);
    if (!placed) {
      session->channel.post(Refusal{placed.error()});
      return true;
    }
    if (!*placed || countdown_.is_paused()) {
      if (!std::exchange(session->was_told_to_wait, true)) session->channel.post(StepWaits{});
      return false;
    }
    StepLayout& layout = **placed;
    if (!request.overlap) step_scheduler_.occupy(layout);
    StepRecord record{.id = next_step_id_++,
                      .name = request.name,
                      .resources = totals(job_.allocation, layout),
                      .started = wall_clock(),
                      .time_limit = request.time_limit,
                      .submit_line = request.submit_line};
    for (const StepShare& share : layout) record.nodes.push_back(job_.allocation[share.node].node);
    session->channel.post(StepPlaced{record.id, layout, launch_.default_mpi});
    tell_engine(StepNews{record});
    session->step = &steps_.emplace_back(std::move(record), std::move(layout), !request.overlap);
    return true;
  });
}

void Keeper::launch_task(Session& session, StartTask& task, const std::vector<Fd>& fds) {
  const auto node = session.step != nullptr ? session.step->node_awaiting(task.rank) : std::nullopt;
  if (!node || task.argv.empty() || fds.size() <= STDERR_FILENO) return;
  const auto pid =
      start_task(site_, {job_.allocation[*node], session.request->work_dir, session.request->inheritance,
                         std::move(task.argv), std::move(task.environment), numbers_of(fds),
                         std::move(task.cpus), task.has_terminal});
  if (pid) {
    has_children_ = true;
    journal_.note(*pid);
    session.step->task_started(task.rank, *pid, *node);
    return;
  }
  session.channel.post(Refusal{pid.error()});
  session.channel.post(TaskEnded{task.rank, {1}});
  session.step->task_failed_to_start(task.rank);
  close_if_over(*session.step);
}

void Keeper::end_step(Step& step, JobState why, int signal) {
  if (step.is_closed()) return;
  if (!step.is_condemned()) tell_owner(step, Revoked{why});
  step.condemn(why, Steady::now() + launch_.kill_wait);
  const std::vector<Process> family = own_descendants();
  step.signal(family, SIGCONT);
  step.signal(family, signal);
  close_if_over(step);
}

void Keeper::close_if_over(Step& step) {
  if (!step.is_over() || step.is_closed()) return;
  step.close(wall_clock());
  if (step.occupies()) step_scheduler_.release(step.layout());
  share_out(outcome_.steps.emplace_back(step.record()));
  tell_engine(StepNews{outcome_.steps.back()});
  tell_owner(step, StepEnded{});
}

void Keeper::tell_owner(const Step& step, const Message& message) {
  const auto owner = std::ranges::find(sessions_, &step, &Session::step);
  if (owner != sessions_.end()) owner->channel.post(message);
}

}  // namespace stoker
