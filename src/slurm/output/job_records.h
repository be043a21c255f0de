// scontrol show job and scontrol show step.
#pragma once

#include "model/job_record.h"
#include "slurm/output/record.h"

namespace stoker::output {

// By id; an array's tasks together, the last first.
std::string show_jobs(std::span<const JobRecord> jobs, const RecordStyle& style);

// The live steps of these jobs, or only the one with that number.
std::string show_steps(std::span<const JobRecord> jobs, std::optional<int> only, const RecordStyle& style);

}  // namespace stoker::output
