// The files that a job's steps write beside its own logs. Pure.
#pragma once

#include "model/job_record.h"

namespace stoker::explain {

// The full paths that patterns of srun's --output may have come to, and no more than `most` of them. Which
// step had which pattern is not known, so some may not exist.
Strings step_log_paths(const JobRecord& job, const Strings& patterns, std::size_t most);

}  // namespace stoker::explain
