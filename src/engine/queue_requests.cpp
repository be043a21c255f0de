// What users ask of the queue: the checks, and Slurm's words for each refusal.
#include <csignal>

#include "engine/queue.h"
#include "sched/routing.h"
#include "slurm/job_update.h"

namespace stoker {
namespace {

Failure no_such_job() { return fail("Invalid job id specified"); }
Failure has_finished() { return fail("Job/step already completing or completed"); }

ArrayMembership membership(JobId id, const ArrayRequest& array) {
  const IndexSet& tasks = array.indices;
  const int stride = tasks.runs.size() == 1 ? tasks.runs.front().stride : 1;
  return {id, tasks, array.throttle, static_cast<int>(tasks.size()), tasks.front(), tasks.back(), stride};
}

Result<> check_times(const JobRequest& request, Time now) {
  const Minutes least_time = request.min_time.value_or(request.time_limit.value_or(0min));
  if (request.deadline && std::max(now, request.begin.value_or(now)) + least_time > *request.deadline) {
    return fail("Requested time limit is invalid (missing or exceeds some limit)")
        .advise("The job could not end by its deadline.");
  }
  if (request.min_time && request.time_limit && request.min_time > request.time_limit) {
    return fail("Invalid time_min specification").advise("--time-min is longer than --time.");
  }
  return {};
}

// Runs `act` on each job. One success is enough, so that an array's finished tasks do not spoil a request.
template <class Act>
Result<> for_any(const std::vector<Job*>& jobs, Act act) {
  Result<> verdict = no_such_job();
  for (Job* job : jobs) {
    if (auto acted = act(*job); acted || !verdict) verdict = std::move(acted);
  }
  return verdict;
}

}  // namespace

bool Queue::is_administrator(uid_t user) const {
  return user == 0 || !stages_.at(0)->cluster().is_shared ||
         accounts_.level_of(user) == AdminLevel::Administrator;
}

// The job as it would stand if it were submitted now.
JobRecord Queue::try_out(JobRecord job, const Admission& admission, Stage& stage, Time now) {
  enqueue(job, stage, admission.wants, now);
  if (WaitingLines* lines = lines_of(job)) {
    lines->settle(now);
    lines->describe(job);
  }
  if (const auto wait = stage.scheduler().explain(job.id, now)) take_wait(job, *wait);
  withdraw(job, stage);
  if (job.expected_start) job.expected_start = std::max(job.expected_start, job.request.begin);
  return job;
}

Result<> Queue::check_limits(const JobRequest& request, const Stage& stage, Time now) const {
  const ClusterSettings& settings = stage.cluster().settings;
  if (stage.unfinished_jobs >= std::min<std::size_t>(settings.max_jobs, kMaxQueuedJobs)) {
    return fail("Unable to create job record, try again")
        .advise("The queue is full: it holds at most {} jobs.", stage.unfinished_jobs);
  }
  if (request.array &&
      (request.array->indices.empty() || request.array->indices.back() >= settings.max_array_size)) {
    return fail("Invalid job array specification")
        .advise("The highest index allowed is {} (MaxArraySize).", settings.max_array_size - 1);
  }
  // Single jobs are spared the count, for speed: MaxJobCount holds them.
  if (request.array &&
      stage.unfinished_jobs + table_.count_recordless_tasks() + request.array->indices.size() >
          kMaxQueuedJobs) {
    return fail("Unable to create job record, try again")
        .advise("With this array's tasks, the queue would pass its limit of {} jobs.", kMaxQueuedJobs);
  }
  return check_times(request, now);
}

Result<Submitted> Queue::submit(NewJob job, Time now) {
  std::unique_ptr<Stage> new_stage =
      job.rehearse_on ? std::make_unique<Stage>(*std::move(job.rehearse_on)) : nullptr;
  Stage* stage = new_stage ? new_stage.get() : this->stage(job.rehearsal);
  if (stage == nullptr || (!new_stage && job.rehearsal != 0 && phase(job.rehearsal) == Phase::Finished)) {
    return fail("the rehearsal of job {} is over", job.rehearsal)
        .advise("To submit for real, unset STOKER_REHEARSAL.");
  }
  TRY(check_limits(job.request, *stage, now));
  if (forgives_unknown_dependencies(stage->cluster())) {
    std::erase_if(job.request.dependencies.terms, [&](const Dependency& term) {
      return term.kind != Dependency::Kind::Singleton && records_of(term.job, table_, history_).empty();
    });
  }
  TRY(resolve_dependencies(job.request.dependencies, next_id_, table_, history_));
  if (stage->cluster().is_shared)
    TRY(keep_to_groups(stage->cluster(), job.uid, groups_of(job.gid, job.belongings), job.request));
  const Admission admission = TRY(admit_for(job.uid, *stage, job.request));
  Submitted reply;
  if (admission.wants.empty()) {
    if (job.if_hopeless == IfHopeless::Refuse) return Failure{hopeless_error(admission)};
    reply.warnings.push_back(fmt::format("this job will wait for ever. {}", admission.explanation));
  }

  JobRecord record{.id = next_id_,
                   .uid = job.uid,
                   .gid = job.gid,
                   .request = std::move(job.request),
                   .rehearsal = new_stage ? next_id_ : job.rehearsal,
                   .cluster = stage->cluster().name,
                   .submitted = now};
  JobRequest& request = record.request;
  record.has_default_time_limit = !request.time_limit;
  request.requeue = request.is_batch && request.requeue.value_or(stage->cluster().settings.requeues);
  if (request.array) record.array = membership(record.id, *std::exchange(request.array, std::nullopt));
  apply_admission(record, admission);
  TRY(check_reservation(stage->cluster(), record));
  TRY(accounts_.check_submission(record, now));
  if (job.test_only) {
    reply.trial = try_out(std::move(record), admission, *stage, now);
    return reply;
  }

  reply.id = next_id_++;
  if (new_stage) stages_.emplace(reply.id, std::move(new_stage));
  ++stage->unfinished_jobs;
  Job& added = table_.add({std::move(record), std::move(job.belongings), job.token});
  touch(added);
  note_dependencies(added);
  to_review_.insert(reply.id);
  split_ended_counterparts(added);
  advance(now);
  reply.started = phase(reply.id) == Phase::Running;
  return reply;
}

// The records that hold exactly what the selector names, splitting waiting ones where need be.
Result<std::vector<Job*>> Queue::select(const JobSelector& selector) {
  std::vector<Job*> jobs;
  for (const JobId id : table_.named_by(selector.id)) {
    Job& job = *table_.find(id);
    if (!selector.matches(job.record)) continue;
    const bool splits = selector.tasks && job.record.state == JobState::Pending;
    jobs.push_back(splits ? &carve(job, common_indices(job.record.array->tasks, *selector.tasks)) : &job);
  }
  if (jobs.empty()) return no_such_job();
  return jobs;
}

Result<> Queue::control(const JobSelector& selector, const ControlJobs& request, uid_t caller, Time now) {
  return for_any(TRY(select(selector)),
                 [&](Job& job) { return act_on(job, request, selector.step, caller, now); });
}

Result<> Queue::act_on(Job& job, const ControlJobs& request, std::optional<int> step, uid_t caller,
                       Time now) {
  JobRecord& record = job.record;
  const JobAction action = request.action;
  const bool requeues = action == JobAction::Requeue || action == JobAction::RequeueAndHold;
  const bool waits = record.state == JobState::Pending;
  if (is_finished(record.state) && !requeues)
    return action == JobAction::Cancel || action == JobAction::Signal ? has_finished()
                                                                      : fail("Job has already finished");

  switch (action) {
    case JobAction::Cancel:
      if (!step) {
        stop(job, caller, now);
        return {};
      }
      [[fallthrough]];
    case JobAction::Signal:
      if (waits) return fail("Job is pending execution");
      if (step && !contains(record.steps, *step, &StepRecord::id)) return no_such_job();
      effects_.errands.emplace_back(
          record.id,
          SendSignal{action == JobAction::Cancel ? SIGKILL : request.signal, request.target, step, caller});
      return {};
    case JobAction::Suspend:
    case JobAction::Resume:
      if (waits) return fail("Job is pending execution");
      if (record.state != (action == JobAction::Suspend ? JobState::Running : JobState::Suspended)) {
        return fail("Job is current not {}", action == JobAction::Suspend ? "running" : "suspended");
      }
      set_suspended(job, action == JobAction::Suspend, now);
      return {};
    case JobAction::Hold:
    case JobAction::HoldAsAdmin:
    case JobAction::Release:
      record.request.hold = action != JobAction::Release;
      if (waits) record.reason = action == JobAction::HoldAsAdmin ? Reason::JobHeldAdmin : Reason::None;
      break;
    case JobAction::Requeue:
    case JobAction::RequeueAndHold:
      if (!record.request.is_batch) return fail("Only batch jobs are accepted or processed");
      if (waits) return fail("Job is pending execution");
      if (!*record.request.requeue)
        return fail("Requested operation is presently disabled")
            .advise("The job was submitted with --no-requeue.");
      if (!job.belongings[kScript] || stage(record.rehearsal) == nullptr) {
        return fail("Job has already finished").advise("Its environment has been deleted. Submit it again.");
      }
      record.request.hold = record.request.hold || action == JobAction::RequeueAndHold;
      if (is_finished(record.state)) {
        put_back(job, now);
      } else {
        stop(job, std::nullopt, now);
      }
      break;
  }
  touch(job);
  to_review_.insert(record.id);
  return {};
}

Result<> Queue::update(const UpdateJob& request, Time now) {
  return for_any(TRY(select(request.job)), [&](Job& job) {
    return request.job.step ? change_step(job, *request.job.step, request.settings)
                            : change(job, request.settings, now);
  });
}

Result<> Queue::change_step(Job& job, int id, const Strings& settings) {
  const auto step = std::ranges::find(job.record.steps, id, &StepRecord::id);
  if (step == job.record.steps.end() || id == kBatchStep) return no_such_job();
  if (step->ended) return has_finished();
  step->time_limit = TRY(updated_step_limit(step->time_limit.value_or(kUnlimitedTime), settings));
  effects_.errands.emplace_back(job.record.id, LimitStep{id, *step->time_limit});
  return {};
}

Result<> Queue::change(Job& job, const Strings& settings, Time now) {
  if (is_finished(job.record.state)) return fail("Job has already finished");
  JobRecord updated = TRY(updated_job(job.record, settings, now));
  const bool waits = updated.state == JobState::Pending;
  if (waits) {
    const Stage& stage = stage_of(job);
    TRY(resolve_dependencies(updated.request.dependencies, updated.named_id(), table_, history_));
    TRY(keep_to_groups(stage.cluster(), updated.uid, groups_of(updated.gid, job.belongings),
                       updated.request));
    JobRequest request = updated.request;
    if (updated.has_default_time_limit) request.time_limit.reset();
    TRY(check_times(request, now));
    apply_admission(updated, TRY(admit_for(updated.uid, stage, request)));
    TRY(accounts_.check_submission(updated, now));
    TRY(check_reservation(stage.cluster(), updated));
  }
  if (updated.array && updated.array->throttle != job.record.array->throttle) {
    for (const JobId id : table_.named_by(updated.named_id())) {
      table_.find(id)->record.array->throttle = updated.array->throttle;
      touch(*table_.find(id));
      to_review_.insert(id);
    }
  }
  wake_others(job.record);  // the singletons of its old name
  table_.set_name(job, updated.request.name);
  job.record = std::move(updated);
  touch(job);
  note_dependencies(job);
  if (waits) split_ended_counterparts(job);
  to_review_.insert(job.record.id);
  if (!waits) {
    book(job, now);
    effects_.new_orders.insert(job.record.id);
    mail_time_used(job.record, now, now);
  }
  return {};
}

}  // namespace stoker
