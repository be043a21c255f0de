#include "backend/slurm/runs.h"

#include <map>

namespace stoker {
namespace {

void supersede(JobRecord& known, JobRecord run) {
  if (is_sketch(run) && !is_sketch(known)) run.request = known.request;
  if (!run.usage) run.usage = known.usage;
  if (!run.cancelled_by) run.cancelled_by = known.cancelled_by;
  if (run.site && known.site && !run.site->node_joules) run.site->node_joules = known.site->node_joules;
  if (run.request.output.empty()) run.request.output = known.request.output;
  if (run.request.error.empty()) run.request.error = known.request.error;
  // Only accounting knows the steps after the batch step.
  if (run.steps.size() == 1 && known.steps.size() > 1)
    run.steps.insert(run.steps.end(), known.steps.begin() + 1, known.steps.end());
  // Accounting before 24.05 has no count of restarts, and 22.05's keeps only seven bits of an exit code.
  run.restarts = std::max(run.restarts, known.restarts);
  if (known.exit.code > 127 && known.exit.code % 128 == run.exit.code) run.exit = known.exit;
  known = std::move(run);
}

}  // namespace

std::vector<JobRecord> merge_runs(std::initializer_list<std::span<const JobRecord>> history,
                                  std::span<const JobRecord> queued) {
  std::map<RunKey, JobRecord> runs;
  for (const auto source : history) {
    for (const JobRecord& run : source) {
      JobRecord& known = runs[run_key(run)];
      // Accounting lags, and a run does not come back to life.
      if (!has_ended(known) || has_ended(run)) supersede(known, run);
    }
  }
  for (const JobRecord& run : queued) supersede(runs[run_key(run)], run);
  std::vector<JobRecord> merged;
  for (auto& [key, run] : runs) merged.push_back(std::move(run));
  return merged;
}

void keep_last_runs(std::vector<JobRecord>& runs) {
  std::vector<JobRecord> kept;
  for (JobRecord& run : runs) {
    if (kept.empty() || kept.back().id != run.id) {
      kept.push_back(std::move(run));
    } else if (has_ended(run) && !run.started && kept.back().started) {
      kept.back().state = run.state;
      kept.back().ended = kept.back().ended.value_or(run.submitted);
      kept.back().explanation = "it was requeued after this run, and never started again";
    } else {
      kept.back() = std::move(run);
    }
  }
  runs = std::move(kept);
}

void add_the_unaccounted(std::vector<JobRecord>& runs, JobRecord asked, bool slurm_remembers) {
  if (!runs.empty() && (!asked.array || !runs.front().array)) return;
  for (const JobRecord& run : runs) {
    if (run.array && asked.array) asked.array->tasks.erase(run.array->tasks);
  }
  if (asked.array && asked.array->tasks.empty()) return;
  asked.state = slurm_remembers ? JobState::Cancelled : JobState::Unknown;
  asked.explanation = slurm_remembers ? "" : kForgotten;
  asked.ended = asked.submitted;
  runs.push_back(std::move(asked));
}

}  // namespace stoker
