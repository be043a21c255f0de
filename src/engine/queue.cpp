#include "engine/queue.h"

#include "slurm/billing.h"

namespace stoker {
namespace {

// Finished jobs stay in the queue for MinJobAge, but no more of them than this.
constexpr std::size_t kMostFinishedJobs = 50'000;
// Each start costs a look at every node, so on a large cluster callers get a turn between starts.
constexpr std::size_t kNodesWeighedPerTurn = 2000;

std::pair<JobState, Reason> verdict_on(const Outcome& outcome, bool is_batch) {
  switch (outcome.cause) {
    case Outcome::Cause::TimedOut: return {JobState::Timeout, Reason::TimeLimit};
    case Outcome::Cause::OutOfMemory: return {JobState::OutOfMemory, Reason::OutOfMemory};
    case Outcome::Cause::IdleGpus: return {JobState::Cancelled, Reason::InactiveLimit};
    case Outcome::Cause::PrologFailed:
    case Outcome::Cause::NeverStarted: return {JobState::Failed, Reason::JobLaunchFailure};
    case Outcome::Cause::Abandoned: return {JobState::Cancelled, Reason::None};
    case Outcome::Cause::Lost: return {JobState::NodeFail, Reason::NodeDown};
    case Outcome::Cause::Exited: break;
  }
  if (outcome.exit.succeeded()) return {JobState::Completed, Reason::None};
  if (outcome.exit.signal == 0) return {JobState::Failed, Reason::NonZeroExitCode};
  return {is_batch ? JobState::Failed : JobState::Cancelled, Reason::RaisedSignal};
}

}  // namespace

Orders orders_for(const JobRecord& job) {
  Orders orders{.suspended = job.state == JobState::Suspended};
  if (job.request.time_limit != kUnlimitedTime) orders.time_limit = job.request.time_limit;
  if (job.state != JobState::Completing) return orders;
  orders.stop = job.cancelled_by                  ? JobState::Cancelled
                : job.is_preempted()              ? JobState::Preempted
                : job.reason == Reason::TimeLimit ? JobState::Timeout
                                                  : JobState::Requeued;
  return orders;
}

void apply_admission(JobRecord& job, const Admission& admission) {
  job.request.partitions = admission.partitions;
  if (job.request.account.empty()) job.request.account = admission.account;
  if (job.request.qos.empty()) job.request.qos = admission.qos;
  job.request.time_limit = admission.time_limit;
  job.requested = admission.requested;
  const Demand& demand = admission.demand;
  const auto default_for = [&](MemoryUnit unit) {
    return demand.memory_is_default && demand.memory_unit == unit ? std::optional{demand.memory}
                                                                  : std::nullopt;
  };
  job.default_memory_per_node = default_for(MemoryUnit::Node);
  job.default_memory_per_cpu = default_for(MemoryUnit::Cpu);
  job.default_memory_per_gpu = default_for(MemoryUnit::Gpu);
}

Queue::Queue(Cluster cluster, JobId first_id, History history)
    : history_(std::move(history)), next_id_(std::max(first_id, cluster.settings.first_job_id)) {
  stages_.emplace(0, std::make_unique<Stage>(std::move(cluster)));
  apply_accounts(Time{});
}

Stage* Queue::stage(JobId rehearsal) {
  const auto found = stages_.find(rehearsal);
  return found == stages_.end() ? nullptr : found->second.get();
}

void Queue::restore(Job stored, const std::optional<Cluster>& rehearse_on, Time now) {
  Job& job = table_.add(std::move(stored));
  JobRecord& record = job.record;
  // The engine may have stopped between the victim's end and the other's start.
  if (record.preemption && (record.is_preempted() || record.state == JobState::Pending) &&
      record.rehearsal == 0)
    stage(0)->scheduler().promise(record.preemption->by);
  if (is_finished(record.state)) {
    finished_.emplace_back(*record.ended, record.id);
    return;
  }
  // A rehearsal whose cluster was lost gets one without nodes, never the real one.
  if (stage(record.rehearsal) == nullptr)
    stages_.emplace(record.rehearsal,
                    std::make_unique<Stage>(rehearse_on.value_or(Cluster{.config_file = "(lost)"})));
  take_up(job, now);
}

// Tells a stage of an unfinished job that it does not know yet.
void Queue::take_up(Job& job, Time now) {
  const JobRecord& record = job.record;
  ++stage_of(job).unfinished_jobs;
  if (record.state == JobState::Pending) {
    note_dependencies(job);
    to_review_.insert(record.id);
    return;
  }
  book(job, now);
  mail_time_used(record, now, now);
  if (!record.is_preempted()) return;
  stage_of(job).scheduler().promise(record.preemption->by);
  set_alarm(record.preemption->grace_ends, job);
}

void Queue::reconfigure(Cluster cluster, Time now) {
  next_id_ = std::max(next_id_, cluster.settings.first_job_id);
  stages_.at(0) = stages_.at(0)->successor(std::move(cluster));
  apply_accounts(now);
  table_.wake_all();
  for (const auto& [id, job] : table_.awake()) {
    if (job.record.rehearsal == 0 && !is_finished(job.record.state)) take_up(*table_.find(id), now);
  }
}

void Queue::advance(Time now) {
  // The clock has been set back.
  if (now < std::exchange(last_advance_, now)) {
    for (const auto& [due, id] : alarms_) to_review_.insert(id);
  }
  while (!alarms_.empty() && alarms_.begin()->first <= now) {
    const auto [due, id] = alarms_.extract(alarms_.begin()).value();
    Job* job = table_.find(id);
    if (job != nullptr && job->record.state == JobState::Running) mail_time_used(job->record, due - 1ms, now);
    if (job != nullptr) end_grace(*job, now);
    to_review_.insert(id);
  }
  end_reservations(now);
  reservations_due_ = next_turn_of_reservations(now);
  const auto review_all = [&] {
    while (!to_review_.empty()) {
      if (Job* job = table_.find(to_review_.extract(to_review_.begin()).value())) review(*job, now);
    }
  };
  review_all();
  is_behind_ = false;
  for (auto& [rehearsal, stage] : stages_) {
    std::size_t nodes_weighed = 0;
    while (auto next = next_start(*stage, now)) {
      if (!next->victims.empty()) {
        make_room(*table_.find(next->job), *next, now);
        review_all();
        continue;
      }
      const GpuClearance clearance = clear_gpus(next->allocation);
      if (clearance == GpuClearance::NotYet) break;
      if (clearance == GpuClearance::Others) continue;
      Job& job = *table_.find(next->job);
      start(job, *std::move(next), now);
      review_all();
      nodes_weighed += stage->cluster().nodes.size();
      if (nodes_weighed < kNodesWeighedPerTurn) continue;
      is_behind_ = true;
      break;
    }
  }
  std::erase_if(stages_,
                [](const auto& entry) { return entry.first != 0 && entry.second->unfinished_jobs == 0; });
  forget_old_jobs(now);
}

std::optional<Time> Queue::next_alarm() const {
  std::optional<Time> next = reservations_due_;
  if (!alarms_.empty()) next = std::min(next.value_or(Time::max()), alarms_.begin()->first);
  if (const auto due = lines_ ? lines_->next_alarm() : std::nullopt)
    next = std::min(next.value_or(*due), *due);
  const Seconds min_age = stages_.at(0)->cluster().settings.min_job_age;
  if (!finished_.empty()) next = std::min(next.value_or(Time::max()), finished_.front().first + min_age);
  return next;
}

void Queue::forget_old_jobs(Time now) {
  const Seconds min_age = stages_.at(0)->cluster().settings.min_job_age;
  while (!finished_.empty() &&
         (finished_.size() > kMostFinishedJobs || finished_.front().first + min_age <= now)) {
    const auto [ended, id] = finished_.front();
    if (effects_.changed.contains(id)) return;  // not stored yet
    finished_.pop_front();
    const Job* job = table_.find(id);
    if (job != nullptr && job->record.ended == ended) table_.erase(id);  // else it was requeued since
  }
}

// The record for just these tasks of a waiting one.
Job& Queue::carve(Job& job, IndexSet tasks) {
  if (tasks.size() == job.record.array->tasks.size()) return job;
  job.record.array->tasks.erase(tasks);
  Job& part = table_.split_off(job, std::move(tasks), next_id_++);
  ++stage_of(part).unfinished_jobs;
  note_dependencies(part);
  for (const Job* one : {&job, &part}) {
    touch(*one);
    to_review_.insert(one->record.id);
  }
  return part;
}

void Queue::start(Job& waiting, Start start, Time now) {
  if (WaitingLines* lines = lines_of(waiting.record)) lines->note_start(waiting.record);
  Job& job =
      waiting.record.array ? carve(waiting, IndexSet::of({waiting.record.array->tasks.front()})) : waiting;
  JobRecord& record = job.record;
  Stage& stage = stage_of(job);
  withdraw(record, stage);
  stage.scheduler().forget_promise(start.job);
  if (stage.cluster().is_configured())
    record.request.partitions = {stage.cluster().partitions[start.partition].name};
  record.request.partitions.resize(1);
  record.request.time_limit = start.time_limit;
  if (record.request.deadline) {
    record.request.time_limit = std::min(
        start.time_limit, std::max(1min, std::chrono::floor<Minutes>(*record.request.deadline - now)));
  }
  record.allocation = std::move(start.allocation);
  record.billing = billing_of(totals(record.allocation), stage.cluster().partitions[start.partition].billing,
                              stage.cluster().settings.billing_rule, record.request);
  record.reason = Reason::None;
  record.explanation.clear();
  mail(record, kMailBegin);
  record.started = now;
  table_.set_state(job, JobState::Running);
  book(job, now);
  touch(job);
  effects_.launches.push_back(record.id);
  mail_time_used(record, now, now);
  wake_others(record);
}

void Queue::book(const Job& job, Time now) {
  const JobRecord& record = job.record;
  accounts_.hold(record, now);
  const Cluster& cluster = stage_of(job).cluster();
  Time end = planned_end(now - record.elapsed(now),
                         record.state == JobState::Suspended ? kUnlimitedTime : *record.request.time_limit);
  const Reservation* reservation = find_reservation(cluster, record.request.reservation);
  const bool preempts = cluster.preemption.by != PreemptionRules::By::Nothing;
  std::optional<Tenant> tenant;
  if (preempts || reservation != nullptr || record.is_preempted()) {
    tenant = tenant_of(cluster, record);
    if (reservation != nullptr) end = std::min(end, reservation->end);
    // Nobody is preempted for room that is on its way, and nobody is backfilled into room that was promised.
    if (record.is_preempted() || record.state == JobState::Completing) end = Time{};
    if (tenant->exempt_until > now) alarms_.emplace(tenant->exempt_until, 0);
  }
  stage_of(job).scheduler().occupy(record.id, record.allocation, end, std::move(tenant));
}

// Cancels the job or, without `cancelled_by`, has it come back into the queue.
void Queue::stop(Job& job, std::optional<uid_t> cancelled_by, Time now) {
  if (cancelled_by) job.record.cancelled_by = cancelled_by;
  if (job.record.state == JobState::Pending) return finish(job, JobState::Cancelled, Reason::None, now);
  if (!cancelled_by && job.record.is_preempted()) job.record.preemption->requeues = true;
  wind_up(job, now);
}

// Has its keeper end it. orders_for says as what.
void Queue::wind_up(Job& job, Time now) {
  set_suspended(job, false, now);
  table_.set_state(job, JobState::Completing);
  book(job, now);
  touch(job);
  effects_.new_orders.insert(job.record.id);
}

void Queue::set_suspended(Job& job, bool suspended, Time now) {
  JobRecord& record = job.record;
  if (suspended == (record.state == JobState::Suspended)) return;
  if (record.suspended_since) record.suspended_for += now - *record.suspended_since;
  record.suspended_since = suspended ? std::optional{now} : std::nullopt;
  table_.set_state(job, suspended ? JobState::Suspended : JobState::Running);
  book(job, now);
  touch(job);
  effects_.new_orders.insert(record.id);
  if (!suspended) mail_time_used(record, now, now);
}

void Queue::step_changed(JobId id, StepRecord step) {
  // Not stored: until the job ends, its keeper can tell the next engine.
  std::vector<StepRecord>& steps = table_.find(id)->record.steps;
  const auto place = std::ranges::lower_bound(steps, step.id, {}, &StepRecord::id);
  if (place != steps.end() && place->id == step.id) {
    *place = std::move(step);
  } else {
    steps.insert(place, std::move(step));
  }
}

void Queue::run_ended(JobId id, Outcome outcome, Time now) {
  Job& job = *table_.find(id);
  JobRecord& record = job.record;
  const Time ended = std::max(outcome.ended, *record.started);
  std::optional<JobState> ordered = orders_for(record).stop;
  if (ordered == JobState::Preempted && ended < record.preemption->at) ordered.reset();
  set_suspended(job, false, ended);
  stage_of(job).scheduler().release(id);
  accounts_.release(id, ended, now);
  record.exit = outcome.exit;
  record.usage = outcome.usage;
  if (!outcome.steps.empty()) record.steps = std::move(outcome.steps);
  for (StepRecord& step : record.steps) {
    if (!step.ended) std::tie(step.state, step.ended) = std::pair{JobState::Cancelled, ended};
  }
  auto [state, reason] = verdict_on(outcome, record.request.is_batch);
  if (ordered) std::tie(state, reason) = std::pair{*ordered, Reason::None};
  if (ordered == JobState::Timeout)
    std::tie(reason, outcome.explanation) = std::pair{record.reason, record.explanation};
  if (const auto fate = fate_of_victim(job, state)) std::tie(state, reason) = std::pair{*fate, Reason::None};
  if (outcome.cause == Outcome::Cause::PrologFailed && !ordered && record.request.requeue == true) {
    state = JobState::Requeued;
    record.request.hold = true;
  }
  if (state == JobState::Requeued) {
    record.ended = ended;
    return put_back(job, now);
  }
  finish(job, state, reason, ended);
  record.explanation = std::move(outcome.explanation);
}

void Queue::finish(Job& job, JobState state, Reason reason, Time now) {
  JobRecord& record = job.record;
  Stage& stage = stage_of(job);
  withdraw(record, stage);
  --stage.unfinished_jobs;
  record.reason = reason;
  record.explanation.clear();
  record.ended = now;
  table_.set_state(job, state);
  if (!record.request.requeue.value_or(false)) job.belongings = {};
  finished_.emplace_back(now, record.id);
  touch(job);
  if (state == JobState::Timeout) mail(record, kMailTimeLimit);
  mail(record, state == JobState::Completed || state == JobState::Cancelled ? kMailEnd : kMailFail);
  wake_others(record);

  // What a rehearsed script has submitted ends with it, or one that resubmits itself would go on for ever.
  if (record.rehearsal == 0 || stage.unfinished_jobs == 0 || phase(record.rehearsal) != Phase::Finished)
    return;
  if (record.rehearsal != record.named_id()) return;
  for (const auto& [id, other] : table_.awake()) {
    if (other.record.rehearsal == record.rehearsal && !is_finished(other.record.state))
      stop(*table_.find(id), record.uid, now);
  }
}

// For a job whose run is over.
void Queue::put_back(Job& job, Time now) {
  JobRecord& record = job.record;
  const bool was_finished = is_finished(record.state);
  JobRecord& earlier = effects_.earlier_runs.emplace_back(record);
  if (!was_finished) earlier.state = record.is_preempted() ? JobState::Preempted : JobState::Requeued;
  if (was_finished) ++stage_of(job).unfinished_jobs;
  mail(record, kMailRequeue);

  table_.set_state(job, JobState::Pending);
  ++record.restarts;
  record.submitted = now;
  record.request.begin = now + kRequeueDelay;
  record.request.dependencies = {};
  record.reason = Reason::None;
  record.eligible = record.started = record.ended = std::nullopt;
  record.suspended_for = 0ms;
  record.allocation = {};
  record.billing.reset();
  record.exit = {};
  record.cancelled_by.reset();
  record.usage.reset();
  record.steps = {};
  touch(job);
  to_review_.insert(record.id);
  wake_others(record);
}

Phase Queue::phase(JobId id) const {
  if (const JobTable::Family* array = table_.family(id)) {
    return array->is_finished() ? Phase::Finished : array->has_started ? Phase::Running : Phase::Waiting;
  }
  const Job* job = table_.find(id);
  if (job == nullptr || is_finished(job->record.state)) return Phase::Finished;
  return job->record.state == JobState::Pending ? Phase::Waiting : Phase::Running;
}

}  // namespace stoker
