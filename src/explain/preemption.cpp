// That a job was preempted, and for what.
#include "explain/evidence.h"
#include "slurm/quantities.h"

namespace stoker::explain {

void weigh_preemption(Diagnosis& diagnosis, const JobRecord& job) {
  if (!job.preemption) return;
  const Preemption& event = *job.preemption;
  const std::string story =
      fmt::format("preempted at {} to make room for job {}: {}", format_date(event.at), event.by, event.why);
  if (!job.is_preempted()) {
    diagnosis.details.push_back(fmt::format("An earlier run was {}.", story));
    return;
  }
  if (is_finished(job.state) && job.state != JobState::Preempted) {
    diagnosis.details.push_back(fmt::format("Before its end it was {}.", story));
    return;
  }

  // What the warning made it write is no failure of its own.
  Diagnosis told{.job = diagnosis.job,
                 .name = diagnosis.name,
                 .state = job.state,
                 .verdict = is_finished(job.state) ? Verdict::Failed : Verdict::Doubtful,
                 .signature = "preempted",
                 .cause = fmt::format("The job was {}.", story),
                 .fix =
                     "Save a checkpoint on SIGTERM and resume from it, or use a partition or QOS that is not "
                     "preempted."};
  if (diagnosis.signature == "preempted") told.evidence = std::move(diagnosis.evidence);
  if (!is_finished(job.state)) {
    told.cause += fmt::format(" It will be {}, and its grace time ends at {}.",
                              event.requeues ? "requeued" : "cancelled", format_date(event.grace_ends));
  } else if (!event.requeues) {
    told.details.emplace_back(job.request.requeue == true
                                  ? "It was not requeued, because its PreemptMode is CANCEL."
                                  : "It was not requeued: only a batch job with --requeue can be.");
  }
  diagnosis = std::move(told);
}

}  // namespace stoker::explain
