#pragma once

#include "base/result.h"
#include "model/job_record.h"

namespace stoker {

// The job after `scontrol update` with these Key=Value settings: all of them, or an error.
Result<JobRecord> updated_job(JobRecord job, const Strings& settings, Time now);

// The same for a step, of which only TimeLimit can be changed.
Result<Minutes> updated_step_limit(Minutes limit, const Strings& settings);

}  // namespace stoker
