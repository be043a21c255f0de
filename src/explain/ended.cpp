// Why a job ended as it did. Its state says how it was ended, which is the cause only if nothing failed
// first.
#include <csignal>
#include <cstring>

#include "backend/shell_step.h"
#include "base/identity.h"
#include "explain/activity.h"
#include "explain/evidence.h"
#include "explain/log/root_cause.h"
#include "model/sizes.h"
#include "slurm/hostlist.h"
#include "slurm/job_ids.h"

namespace stoker::explain {
namespace {

// Samples miss the peak.
constexpr double kNearlyAllMemory = 0.9;

std::string how_it_exited(ExitStatus exit) {
  return exit.signal != 0 ? fmt::format("was ended by signal {} ({})", exit.signal, strsignal(exit.signal))
                          : fmt::format("exited with code {}", exit.code);
}

bool is_the_scripts(const StepRecord& step) { return step.id != kBatchStep && step.name != kShellStepName; }

const StepRecord* first_failed_step(const JobRecord& job) {
  const StepRecord* first = nullptr;
  for (const StepRecord& step : job.steps) {
    const bool has_failed =
        step.state == JobState::Failed || step.state == JobState::OutOfMemory ||
        step.state == JobState::Timeout ||
        (step.exit.signal != 0 && !contains(std::array{SIGTERM, SIGKILL}, step.exit.signal));
    if (is_the_scripts(step) && has_failed && (first == nullptr || step.ended < first->ended)) first = &step;
  }
  return first;
}

std::string describe_step(const JobRecord& job, const StepRecord& step) {
  return fmt::format("Step {}.{} ({}) on {} {}.", format_job_id(job), step.id, step.name,
                     fold_hostlist(step.nodes),
                     step.state == JobState::OutOfMemory ? "ran out of memory"
                     : step.state == JobState::Timeout   ? "reached its own time limit"
                                                         : how_it_exited(step.exit));
}

// The log's own verdict is kept beside one that comes from elsewhere.
void overrule(Diagnosis& diagnosis, std::string_view signature, const Speaker& who = {},
              std::string_view said = "") {
  if (diagnosis.signature == signature) return;
  if (auto quote = std::exchange(diagnosis.evidence, std::nullopt))
    diagnosis.related.insert(diagnosis.related.begin(), *std::move(quote));
  diagnosis.details.clear();
  blame(diagnosis, signature_named(signature), who, said);
}

// Whether the log names something that went wrong before the job was ended.
bool names_failure(const Diagnosis& diagnosis) {
  const auto known = std::ranges::find(signatures(), diagnosis.signature, &Signature::name);
  return diagnosis.verdict == Verdict::Hung ||
         (diagnosis.verdict == Verdict::Failed && known != signatures().end() && known->kind != Kind::Stop &&
          known->kind != Kind::Suspect);
}

Diagnosis never_started(const JobRecord& job) {
  Diagnosis diagnosis{.verdict = Verdict::Failed, .signature = "no-start"};
  if (job.reason == Reason::DependencyNeverSatisfied) {
    diagnosis.signature = "dependency";
    diagnosis.cause = fmt::format("The job never started, since its dependency failed: {}.",
                                  format_dependencies(job.request.dependencies));
    diagnosis.fix = "Ask `stoker why` about that job, then submit both again.";
  } else if (job.state == JobState::Deadline) {
    diagnosis.signature = "deadline";
    diagnosis.cause = "The job never started, since it could no longer end by its --deadline.";
    diagnosis.fix = "Give a later deadline, or a shorter --time.";
  } else if (job.state == JobState::Cancelled) {
    diagnosis.signature = "cancelled";
    diagnosis.cause = fmt::format("The job was cancelled{} before it started.",
                                  job.cancelled_by ? " by " + user_name(*job.cancelled_by) : "");
  } else {
    diagnosis.cause = fmt::format("The job could not start: {}.",
                                  job.explanation.empty() ? "its node did not launch it" : job.explanation);
    diagnosis.fix =
        "Check that the working folder and the log's folder exist on the node, that you may write "
        "there, and that the disk is neither full nor over its quota.";
  }
  return diagnosis;
}

const NodeReport* fullest_node(const JobReport& report) {
  const auto share = [](const NodeReport& node) {
    return node.memory_requested_bytes > 0 ? static_cast<double>(node.memory_peak_bytes.value_or(0)) /
                                                 static_cast<double>(*node.memory_requested_bytes)
                                           : 0;
  };
  const auto fullest = std::ranges::max_element(report.nodes, {}, share);
  return fullest != report.nodes.end() && share(*fullest) >= kNearlyAllMemory ? &*fullest : nullptr;
}

// The job was ended on a measure of its memory, which is better than a sample's.
bool was_measured_at_its_end(const JobRecord& job) {
  return job.state == JobState::OutOfMemory && job.explanation.starts_with("it used ");
}

void weigh_memory(Diagnosis& diagnosis, const Evidence& evidence) {
  const NodeReport* full = fullest_node(evidence.report);
  if (full != nullptr && (diagnosis.signature == "killed" || diagnosis.signature == "worker-lost"))
    blame(diagnosis, signature_named("host-memory"), {.rank = diagnosis.rank, .node = full->name});
  if (diagnosis.signature != "host-memory" && diagnosis.signature != "killed") return;
  if (was_measured_at_its_end(evidence.job)) return;
  const HostFigures& host = full != nullptr ? static_cast<const HostFigures&>(*full) : evidence.report;
  if (!host.memory_requested_bytes || !host.memory_peak_bytes) return;
  diagnosis.details.push_back(fmt::format("It had {}{}, and was seen to use {}. Samples can miss the peak.",
                                          human_bytes(*host.memory_requested_bytes),
                                          full != nullptr ? " on " + full->name : "",
                                          human_bytes(*host.memory_peak_bytes)));
}

void weigh_time_limit(Diagnosis& diagnosis, const Evidence& evidence) {
  const JobRecord& job = evidence.job;
  if (!job.site && job.explanation.starts_with("reservation ") && !names_failure(diagnosis)) {
    overrule(diagnosis, "time-limit");
    diagnosis.cause =
        fmt::format("The job was still running at the end of reservation {}.", job.request.reservation);
    diagnosis.fix =
        "Ask for a longer reservation, or give a --time that ends within it, and --signal to save a "
        "checkpoint.";
    return;
  }
  // One that has been waiting for something slow already says that it then ran out of time.
  if (!names_failure(diagnosis)) {
    overrule(diagnosis, "time-limit");
    if (const auto idleness = find_idleness(evidence.report)) {
      blame_hang(diagnosis,
                 fmt::format("{}: idle for the last {}{}", idleness->what, human_duration(idleness->length),
                             idleness->is_total ? "" : ", unlike the rest"));
      diagnosis.node = idleness->node;
    }
  }
  if (job.request.time_limit)
    diagnosis.details.push_back(fmt::format("Its limit was {}{}.", human_duration(*job.request.time_limit),
                                            job.has_default_time_limit ? ", the partition's default" : ""));
}

// With nothing in the log, the exit status is all there is.
void weigh_exit(Diagnosis& diagnosis, const Evidence& evidence, const StepRecord* step) {
  const JobRecord& job = evidence.job;
  if (diagnosis.verdict == Verdict::Failed || diagnosis.verdict == Verdict::Hung) return;
  const ExitStatus exit = step != nullptr ? step->exit : job.exit;
  const std::string how = "it " + how_it_exited(exit);
  const Speaker who{.node = step != nullptr && step->nodes.size() == 1 ? step->nodes.front() : ""};
  if (exit.shell_code() == 128 + SIGKILL) return overrule(diagnosis, "killed", who);
  if (exit.shell_code() == 128 + SIGSEGV) return overrule(diagnosis, "segfault", who, how + ".");
  if (diagnosis.verdict == Verdict::Unexplained) return;
  if (exit.code == kExitNotFound) return overrule(diagnosis, "command", who, how + ".");
  if (auto quote = std::exchange(diagnosis.evidence, std::nullopt))
    diagnosis.related.push_back(*std::move(quote));
  for (const LogFindings& log : evidence.logs) {
    if (log.last_words) diagnosis.related.push_back(*log.last_words);
  }
  diagnosis.verdict = Verdict::Unexplained;
  diagnosis.signature.clear();
  diagnosis.cause = fmt::format("The cause is not known: {} {}, and no line of its log reads as an error.",
                                step != nullptr ? "a step" : "the script", how_it_exited(exit));
  diagnosis.fix =
      "See where the program's errors go. `set -x` in the script shows which command was the last. "
      "A log that stops short may be a sign of a full disk or quota.";
}

Diagnosis doubt_completion(const Evidence& evidence, const StepRecord* failed) {
  const JobRecord& job = evidence.job;
  Diagnosis diagnosis =
      diagnose_logs(evidence.logs, {.has_failed = failed != nullptr, .went_on = failed == nullptr});
  if (failed != nullptr) {
    if (failed->state == JobState::OutOfMemory) overrule(diagnosis, "host-memory");
    if (failed->state == JobState::Timeout && !names_failure(diagnosis)) overrule(diagnosis, "time-limit");
    weigh_exit(diagnosis, evidence, failed);
  }
  if (diagnosis.verdict == Verdict::Failed || diagnosis.verdict == Verdict::Unexplained ||
      diagnosis.verdict == Verdict::Hung) {
    diagnosis.details.emplace_back(
        "The job was reported COMPLETED all the same, since the script's last command succeeded. Unless that "
        "is "
        "meant, begin it with `set -eo pipefail`.");
    return diagnosis;
  }
  const bool was_all_cut_short = std::ranges::any_of(job.steps, is_the_scripts) &&
                                 std::ranges::all_of(job.steps, [](const StepRecord& step) {
                                   return !is_the_scripts(step) || step.state == JobState::Cancelled;
                                 });
  if (contains(evidence.findings, "no-wait", &Finding::rule) || was_all_cut_short) {
    return {.verdict =
                contains(evidence.findings, "no-wait", &Finding::rule) ? Verdict::Failed : Verdict::Doubtful,
            .signature = "background",
            .cause =
                "The script ended without waiting for work in the background. What still ran was killed, "
                "and the job was reported COMPLETED.",
            .fix = "End the script with `wait`."};
  }
  if (diagnosis.evidence) return diagnosis;
  // An error that killed nothing, and after which nothing shows progress.
  if (Diagnosis last = diagnose_logs(evidence.logs); last.verdict == Verdict::Failed) {
    last.verdict = Verdict::Doubtful;
    last.details.emplace_back("The script went on, and the job was reported COMPLETED.");
    return last;
  }
  return {.cause = evidence.logs.empty()
                       ? "The job completed, and none of its steps failed."
                       : "The job completed, and neither its steps nor its log show a failure.",
          .details = std::move(diagnosis.details)};
}

Diagnosis explain_failure(const Evidence& evidence, const StepRecord* failed) {
  const JobRecord& job = evidence.job;
  Diagnosis diagnosis = diagnose_logs(evidence.logs, {.has_failed = job.state == JobState::Failed});
  if (job.state == JobState::OutOfMemory || (failed != nullptr && failed->state == JobState::OutOfMemory)) {
    overrule(diagnosis, "host-memory",
             {.rank = diagnosis.signature == "killed" ? diagnosis.rank : std::nullopt});
  } else if (job.state == JobState::NodeFail) {
    overrule(diagnosis, "node-failure");
  } else if (job.state == JobState::Timeout) {
    weigh_time_limit(diagnosis, evidence);
  } else if (job.state == JobState::Failed) {
    weigh_exit(diagnosis, evidence, failed);
  } else if (job.state == JobState::Unknown) {
    if (diagnosis.verdict == Verdict::Healthy) diagnosis.verdict = Verdict::Doubtful;
  } else if (!names_failure(diagnosis) && diagnosis.signature != "preempted") {
    overrule(diagnosis, job.state == JobState::Preempted  ? "preempted"
                        : job.state == JobState::Requeued ? "requeued"
                        : job.state == JobState::Deadline ? "time-limit"
                                                          : "cancelled");
  }
  if (job.cancelled_by && diagnosis.signature == "cancelled") {
    diagnosis.cause = fmt::format("The job was cancelled by {}.", user_name(*job.cancelled_by));
    diagnosis.fix = "If that was not meant, submit it again and resume from a checkpoint.";
  }
  if (job.reason == Reason::InactiveLimit && diagnosis.signature == "cancelled") {
    diagnosis.signature = "idle-gpu";
    diagnosis.cause = fmt::format("The job was ended, since {}.", job.explanation);
    diagnosis.fix =
        "Ask only for the GPUs that it uses, and do long work without them in a job of its own. `stoker "
        "report` shows each GPU's use.";
    return diagnosis;
  }
  if (!job.explanation.empty())
    diagnosis.details.push_back(fmt::format(
        "{} {}.",
        job.explanation.starts_with("it ") ? "It ended because" : "Why it ended:", job.explanation));
  return diagnosis;
}

}  // namespace

Diagnosis diagnose_ended(const Evidence& evidence) {
  const JobRecord& job = evidence.job;
  if (job.state == JobState::Unknown && !job.started)
    return {.verdict = Verdict::Doubtful,
            .cause = fmt::format("Nothing is known of the job: {}.", job.explanation)};
  if (!job.started || job.reason == Reason::JobLaunchFailure) return never_started(job);
  const StepRecord* failed = first_failed_step(job);
  Diagnosis diagnosis = job.state == JobState::Completed ? doubt_completion(evidence, failed)
                                                         : explain_failure(evidence, failed);
  weigh_memory(diagnosis, evidence);
  if (failed != nullptr) diagnosis.details.push_back(describe_step(job, *failed));
  if (diagnosis.node.empty() && job.allocation.size() == 1 && diagnosis.verdict != Verdict::Healthy) {
    diagnosis.node = job.allocation.front().node;
    diagnosis.fix = replace_all(diagnosis.fix, "--exclude=NODE", "--exclude=" + diagnosis.node);
  }
  return diagnosis;
}

}  // namespace stoker::explain
