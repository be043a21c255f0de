// The values in a real Slurm's answers about jobs, as releases 22.05 to 26.05 spell them.
#pragma once

#include <map>

#include "model/job_record.h"

namespace stoker::answers {

// Empty for (null), N/A and their kin.
std::string_view given(std::string_view text);

// Unix seconds, or a local date.
std::optional<Time> read_time(std::string_view text);
// [[D-]H:]M:S[.FRACTION].
std::optional<Millis> read_duration(std::string_view text);
// With or without K, M, G...
std::optional<std::int64_t> read_bytes(std::string_view text, std::int64_t bare_unit = 1);
// CODE:SIGNAL.
ExitStatus read_exit(std::string_view text);
// Also "CANCELLED by 1000", and the states that stoker's own jobs never reach.
void read_state(JobRecord& job, std::string_view state, std::string_view reason);
// 3, or 2-9%2.
void read_array(JobRecord& job, JobId array_id, std::string_view tasks);

// cpu=16,mem=29000M,gres/gpu=1.
using TresList = std::map<std::string, std::string, std::less<>>;
TresList read_tres_list(std::string_view text);
Tres read_tres(const TresList& list);

// Sets `requested` and, for a job that has nodes, shares the totals evenly among them: only `scontrol -d`
// says more, and only while the job runs.
void read_resources(JobRecord& job, std::string_view tres, std::string_view nodes);

// For the batch step, where Slurm has told of none.
void imply_batch_step(JobRecord& job);

}  // namespace stoker::answers
