// Whether a waiting job stands before the scheduler, and if not, why.
#include "engine/queue.h"
#include "slurm/job_ids.h"
#include "slurm/quantities.h"

namespace stoker {
namespace {

bool keep_back(JobRecord& job, Reason reason, std::string_view explanation) {
  job.reason = reason;
  job.explanation = replace_all(explanation, "\n", " ");
  return true;
}

// The last moment at which the job could start and still have the time that it insists on.
Time latest_start(const JobRecord& job) {
  const JobRequest& request = job.request;
  return *request.deadline -
         request.min_time.value_or(job.has_default_time_limit ? 0min : *request.time_limit);
}

}  // namespace

// Decides afresh, so it is harmless to repeat.
void Queue::review(Job& job, Time now) {
  JobRecord& record = job.record;
  if (record.state != JobState::Pending) return;
  Stage& stage = stage_of(job);
  withdraw(record, stage);
  // Its reservation has ended between its last run and its requeue.
  if (const std::string& name = record.request.reservation;
      record.restarts > 0 && !name.empty() && find_reservation(stage.cluster(), name) == nullptr)
    hold_for_lost_reservation(job);
  // Where priorities have factors, the lines work them out for a job that may start.
  record.priority = record.request.hold                                               ? 0
                    : stage.cluster().priority.has_weights() && record.rehearsal == 0 ? 1
                                                                                      : priority_of(record);
  follow_owner(job);
  if (is_kept_back(job, now)) return;

  const auto limit = record.request.time_limit;
  if (record.has_default_time_limit) record.request.time_limit.reset();
  const auto admission = admit_for(record.uid, stage, record.request);
  record.request.time_limit = limit;
  // It was held past the check, or the cluster has changed since.
  if (!admission) {
    keep_back(record, Reason::BadConstraints,
              admission.error().advice.empty() ? admission.error().message : admission.error().advice);
    return note_limit(record, admission);
  }
  apply_admission(record, *admission);
  accounts_.count(record);
  if (const auto welcome = check_reservation(stage.cluster(), record); !welcome) {
    keep_back(record, Reason::Reservation, welcome.error().advice);
    return;
  }
  keep_back(record, admission->obstacle, admission->explanation);
  note_limit(record, admission);
  enqueue(record, stage, admission->wants, now);
}

bool Queue::is_kept_back(Job& job, Time now) {
  JobRecord& record = job.record;
  const JobRequest& request = record.request;
  if (request.deadline) {
    if (now > latest_start(record)) {
      finish(job, JobState::Deadline, Reason::DeadLine, now);
      return keep_back(record, Reason::DeadLine, "it could no longer end by its deadline");
    }
    set_alarm(latest_start(record) + 1ms, job);
  }
  const DependencyVerdict dependencies = review_dependencies(record, table_, history_, now);
  // Stored, since the job that settled it may be purged.
  if (dependencies.has_settled_a_term) touch(job);
  if (dependencies.recheck) {
    set_alarm(*dependencies.recheck, job);
    note_dependencies(job);  // the delay counts from a job that must stay in the ledger
  }
  if (request.hold) {
    const Reason by = record.reason == Reason::JobHeldAdmin || record.reason == Reason::ReservationDeleted
                          ? record.reason
                          : Reason::JobHeldUser;
    return keep_back(record, by,
                     fmt::format("it is held; `scontrol release {}` lets it go", format_job_id(record)));
  }
  if (dependencies.status == Dependency::Status::Failed) {
    if (record.reason != Reason::DependencyNeverSatisfied) {
      touch(job);
      mail(record, kMailInvalidDependency);
    }
    if (request.kill_on_invalid_dependency.value_or(
            !request.is_batch || stage_of(job).cluster().settings.kills_invalid_dependents)) {
      finish(job, JobState::Cancelled, Reason::DependencyNeverSatisfied, now);
    }
    return keep_back(
        record, Reason::DependencyNeverSatisfied,
        fmt::format("it can never start, because of {}", format_dependencies(request.dependencies)));
  }
  if (dependencies.status == Dependency::Status::Unfulfilled) {
    return keep_back(record, Reason::Dependency,
                     fmt::format("it depends on {}", format_dependencies(request.dependencies)));
  }
  // The pause after a requeue does not grow when the clock is set back.
  if (record.restarts > 0 && record.submitted > now && request.begin == record.submitted + kRequeueDelay)
    record.request.begin = now;
  if (request.begin > now) {
    record.eligible = request.begin;
    set_alarm(*request.begin, job);
    return keep_back(record, Reason::BeginTime,
                     fmt::format("it may not begin before {}", format_date(*request.begin)));
  }
  record.eligible = std::min(now, record.eligible.value_or(now));
  if (record.array && record.array->throttle > 0 &&
      table_.family(record.array->array_id)->running >= record.array->throttle) {
    return keep_back(
        record, Reason::JobArrayTaskLimit,
        fmt::format("its array runs at most {} at once", counted(record.array->throttle, "task")));
  }
  return false;
}

}  // namespace stoker
