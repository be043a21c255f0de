// Asking squeue and sacct about jobs, and reading their answers.
//
// Neither escapes anything, and a job's name may hold a bar or a line break. So every field ends in a `mark`
// that no name holds: letters that were drawn by chance. Times must be asked for as Unix seconds.
#pragma once

#include "model/job_record.h"

namespace stoker::answers {

// What the steps of stoker's own recorder are called. They are no part of the job's work.
inline constexpr std::string_view kRecorderStep = "stoker-record";

Strings squeue_flags(std::string_view mark);
std::vector<JobRecord> read_squeue(std::string_view answer, std::string_view mark, Time now);

// Before 24.05, sacct refuses to be asked for the names of logs.
enum class LogNames { Ask, Leave };
Strings sacct_flags(std::string_view mark, LogNames logs);
// A record for each run, in order.
std::vector<JobRecord> read_sacct(std::string_view answer, std::string_view mark, LogNames logs);

// squeue's %E: afterok:12(unfulfilled),afterany:13_*(failed).
Dependencies read_dependencies(std::string_view text);

}  // namespace stoker::answers
