#pragma once

#include "base/result.h"
#include "model/job_record.h"

namespace stoker {

// The job after `scontrol update` with these Key=Value settings: all of them, or an error.
Result<JobRecord> updated_job(JobRecord job, const Strings& settings, Time now);

}  // namespace stoker
