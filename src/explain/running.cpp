// Whether a running job is getting anywhere.
#include "explain/activity.h"
#include "explain/evidence.h"
#include "explain/log/root_cause.h"
#include "model/sizes.h"
#include "slurm/job_ids.h"

namespace stoker::explain {
namespace {

// A failure that ended a process, as opposed to a wait or a line that scripts outlive.
bool is_death(const Diagnosis& diagnosis, std::span<const LogFindings> logs) {
  return diagnosis.evidence && std::ranges::any_of(logs, [&](const LogFindings& log) {
           return std::ranges::any_of(log.sightings, [&](const Sighting& seen) {
             return seen.quote.line == diagnosis.evidence->line && (seen.is_uncaught || seen.was_fatal);
           });
         });
}

Diagnosis judge_by_activity(const Evidence& evidence, std::optional<Millis> silence) {
  const auto idleness = find_idleness(evidence.report);
  const bool is_silent = silence >= kLongPause;
  const bool is_empty =
      !evidence.logs.empty() &&
      std::ranges::all_of(evidence.logs, [](const LogFindings& one) { return one.lines == 0; });
  const std::string log = !silence    ? "It has no log to go by"
                          : is_silent ? "Its log has been silent for " + human_duration(*silence)
                          : is_empty  ? "Its log is still empty"
                          : *silence < 2s
                              ? "Its log has just changed"
                              : fmt::format("Its log last changed {} ago", human_duration(*silence));
  if (idleness) {
    const std::string idle =
        fmt::format("{}: idle for {}{}", idleness->what, human_duration(idleness->length),
                    idleness->is_total ? "" : ", unlike the rest");
    if (!is_silent) {
      return {.verdict = Verdict::Doubtful,
              .signature = "idle",
              .cause = fmt::format("The job holds what it does not use. {}. {}.", idle, log),
              .fix = "If that is not a passing phase, move the work to a job of its own size.",
              .node = idleness->node};
    }
    Diagnosis hung{.verdict = Verdict::Hung,
                   .signature = "hang",
                   .cause = fmt::format("The job looks hung. {}. {}.", log, idle),
                   .fix = std::string{kFixForHang},
                   .node = idleness->node};
    if (!idleness->is_total)
      hung.details.emplace_back("Ranks that wait in a collective look busy, so suspect the idle one.");
    return hung;
  }
  if (!is_silent) return {.cause = fmt::format("The job does not look hung. {}.", log)};
  const bool is_recorded =
      contains(evidence.report.nodes, false, [](const NodeReport& node) { return node.busy_cpus.empty(); });
  return {
      .verdict = Verdict::Doubtful,
      .signature = "silent",
      .cause = fmt::format("{}, {}.", log,
                           is_recorded ? "but the job is busy. It may be working, or spinning in a collective"
                                       : "and there is no recording to tell whether the job is busy"),
      .fix =
          "Python holds its output back unless it is run with -u. `py-spy dump --pid PID` shows where a "
          "rank is."};
}

}  // namespace

Diagnosis diagnose_running(const Evidence& evidence) {
  const JobRecord& job = evidence.job;
  if (job.state == JobState::Suspended) {
    return {.verdict = Verdict::Waiting,
            .signature = "suspended",
            .cause = "The job is suspended, by an administrator or to let one of higher priority run.",
            .fix = fmt::format("It goes on by itself after preemption, or with `scontrol resume {}`.",
                               format_job_id(job))};
  }
  std::optional<Millis> silence;
  if (evidence.last_written) {
    const Millis since = std::chrono::floor<Seconds>(evidence.now - *evidence.last_written);
    silence = std::clamp(since, 0ms, std::max(job.elapsed(evidence.now), 0ms));
  }
  Diagnosis activity = judge_by_activity(evidence, silence);
  Diagnosis told = diagnose_logs(evidence.logs);
  if (!told.evidence) return activity;

  const bool has_died = is_death(told, evidence.logs);
  if (activity.verdict == Verdict::Hung && !has_died && told.verdict != Verdict::Failed) {
    activity.related.push_back(*told.evidence);
    return activity;
  }
  if (has_died && job.state != JobState::Completing) {
    told.details.push_back(
        fmt::format("The job still runs. Unless it recovers from that, the rest waits in vain: `stoker "
                    "cancel {}` ends it.",
                    format_job_id(job)));
  } else if (!has_died) {
    told.verdict =
        silence >= kLongPause && told.verdict == Verdict::Failed ? Verdict::Hung : Verdict::Doubtful;
    told.cause = "So far: " + told.cause;
  }
  if (activity.verdict != Verdict::Healthy) told.details.push_back(activity.cause);
  return told;
}

}  // namespace stoker::explain
