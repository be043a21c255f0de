// What a set of live processes uses.
#pragma once

#include <sys/resource.h>

#include "base/process_table.h"
#include "model/job_record.h"

namespace stoker {

// Its proportional set size, so that pages shared within a job count once. 0 if it cannot be read.
std::int64_t memory_of(pid_t pid, const std::string& proc_root = "/proc");

// Of a process that has been waited for. The peak is that of its largest single process.
Usage usage_from(const rusage& counted);

std::chrono::nanoseconds own_cpu_time();

// When to look again: often at first, so that short jobs are seen, and never so often that
// looking costs more than 0.5% of a core.
Millis sampling_interval(Millis job_age, std::chrono::nanoseconds last_cost);

}  // namespace stoker
