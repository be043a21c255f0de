// Jobs that give way: the warning, the grace time, and what becomes of them.
#include <csignal>

#include "engine/queue.h"

namespace stoker {
namespace {

// The batch shell gets no warning, unless --signal asks for it.
bool was_warned(const JobRecord& job, const PreemptionRules& rules) {
  const Time at = job.preemption->at;
  const auto& own_signal = job.request.warning_signal;
  return (rules.sends_user_signal && own_signal && own_signal->batch_shell_only) ||
         std::ranges::any_of(job.steps, [&](const StepRecord& step) {
           return step.id != kBatchStep && step.ended.value_or(at) >= at;
         });
}

}  // namespace

void Queue::make_room(Job& waiting, const Start& start, Time now) {
  Stage& stage = stage_of(waiting);
  const Cluster& cluster = stage.cluster();
  // The task that the room is for leaves its array, so that the next need not wait out this grace time. Under
  // a throttle, the next may have no right to start.
  const std::optional<ArrayMembership>& array = waiting.record.array;
  const JobRecord& winner =
      (array && array->throttle == 0 ? carve(waiting, IndexSet::of({array->tasks.front()})) : waiting).record;
  stage.scheduler().forget_promise(start.job);
  stage.scheduler().promise(winner.id);

  for (const JobId id : start.victims) {
    Job& victim = *table_.find(id);
    JobRecord& record = victim.record;
    const Tenant tenant = tenant_of(cluster, record);
    record.preemption = Preemption{
        .by = winner.id,
        .why =
            cluster.preemption.by == PreemptionRules::By::Qos
                ? fmt::format("QOS {} preempts {}", preemption_qos(cluster, winner.request.qos), tenant.qos)
                : fmt::format("partition {} has a higher PriorityTier than {}",
                              cluster.partitions[start.partition].name, record.request.partitions.front()),
        .run = record.restarts,
        .at = now,
        .grace_ends = now + tenant.grace_time,
        .requeues = tenant.mode == PreemptMode::Requeue && record.request.requeue == true};
    set_suspended(victim, false, now);
    book(victim, now);
    touch(victim);

    const auto& own_signal = record.request.warning_signal;
    const bool sends_own = cluster.preemption.sends_user_signal && own_signal;
    if (tenant.grace_time > 0s) effects_.errands.emplace_back(id, SendSignal{SIGCONT});
    if (sends_own) {
      effects_.errands.emplace_back(
          id, SendSignal{own_signal->number,
                         own_signal->batch_shell_only ? SignalTarget::BatchShell : SignalTarget::Steps});
    } else if (tenant.grace_time > 0s) {
      effects_.errands.emplace_back(id, SendSignal{SIGTERM});
    }
    end_grace(victim, now);
  }
}

void Queue::end_grace(Job& job, Time now) {
  const JobRecord& record = job.record;
  if (!record.is_preempted() || !holds_resources(record.state) || record.state == JobState::Completing)
    return;
  if (now < record.preemption->grace_ends) return set_alarm(record.preemption->grace_ends, job);
  wind_up(job, now);
}

std::optional<JobState> Queue::fate_of_victim(const Job& job, JobState state) {
  const JobRecord& record = job.record;
  if (!record.is_preempted() || record.cancelled_by) return std::nullopt;
  // One that exits on the warning has given way, whatever its status. One that never heard it has just ended.
  const bool has_exited = state == JobState::Completed || state == JobState::Failed ||
                          (state == JobState::Cancelled && !record.request.is_batch);
  if (state != JobState::Preempted && !(has_exited && was_warned(record, stage_of(job).cluster().preemption)))
    return std::nullopt;
  return record.preemption->requeues ? JobState::Requeued : JobState::Preempted;
}

}  // namespace stoker
