// The short report that ends `stoker run`.
#pragma once

#include "model/job_record.h"

namespace stoker {

// For a finished job, or all the records of a finished array.
std::string summarize(std::span<const JobRecord> jobs, bool colour);

// The status with which a command that ran the job should exit: the script's own where it has one.
int exit_code_of(std::span<const JobRecord> jobs);

// "2 x a100 (virtual)"; empty without GPUs.
std::string describe_gpus(const JobRecord& job);

// Why it waits, and when it should start.
std::string describe_wait(const JobRecord& job, Time now);

}  // namespace stoker
