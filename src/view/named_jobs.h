// The jobs that a command line means.
#pragma once

#include "backend/backend.h"

namespace stoker {

// The records of a job, a task or an array, in the order of the tasks. None is an error.
Result<std::vector<JobRecord>> selected_jobs(Backend& backend, const JobSelector& selector);
// The same, as users write them.
Result<std::vector<JobRecord>> named_jobs(Backend& backend, const std::string& name);

// The one that was submitted last; of a task, its array.
Result<JobId> latest_job(Backend& backend);

}  // namespace stoker
