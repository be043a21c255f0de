// What `stoker jobs` prints.
#pragma once

#include "model/job_record.h"

namespace stoker {

std::string jobs_as_table(std::span<const JobRecord> jobs, Time now);
// {"jobs": [...]}. Unknown is null.
std::string jobs_as_json(std::span<const JobRecord> jobs, Time now);

}  // namespace stoker
