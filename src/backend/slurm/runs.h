// The queue, accounting and our own store each know part of a job's runs. This makes one story of them. Pure.
#pragma once

#include "model/job_record.h"

namespace stoker {

inline constexpr std::string_view kForgotten =
    "Slurm has forgotten it, and accounting does not say how it ended";

using RunKey = std::pair<JobId, Time>;
inline RunKey run_key(const JobRecord& run) { return {run.id, run.submitted}; }

inline bool has_ended(const JobRecord& job) { return is_finished(job.state); }

// Accounting may hear of a short job's steps and end before its start. Until then the job has no folder, and
// is named "allocation".
inline bool is_sketch(const JobRecord& run) { return run.request.work_dir.empty(); }

// One record for each run, with all that any source knew. `history` has the least trusted first, and the
// queue has the last word.
std::vector<JobRecord> merge_runs(std::initializer_list<std::span<const JobRecord>> history,
                                  std::span<const JobRecord> queued);

// `runs` are in the order of their keys. Of a job that was cancelled between two runs, the last that ran is
// kept.
void keep_last_runs(std::vector<JobRecord>& runs);

// Slurm keeps no record of a task that is cancelled while it waits with others, and without accounting none
// at all.
void add_the_unaccounted(std::vector<JobRecord>& runs, JobRecord asked, bool slurm_remembers);

}  // namespace stoker
