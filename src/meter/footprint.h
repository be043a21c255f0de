// What one process uses.
#pragma once

#include <sys/resource.h>

#include "base/process_table.h"
#include "model/job_record.h"

namespace stoker {

// Its proportional set size, so that pages shared within a job count once. The kernel walks the page tables
// for it: about 8 ms for a GiB. 0 if it cannot be read.
std::int64_t memory_of(pid_t pid, const std::string& proc_root = "/proc");

// From counters, which cost next to nothing. Shared pages count in full.
struct ResidentMemory {
  std::int64_t bytes = 0;
  std::int64_t anonymous_bytes = 0;
};
ResidentMemory resident_memory_of(pid_t pid);

// The most that it has had resident.
std::int64_t peak_memory_of(pid_t pid);

// Whether it was forked and has run no program since, and so began with its parent's pages.
bool is_bare_fork(pid_t pid);

// Whether it has its parent's very address space, as after vfork. Both then count all of it.
bool borrows_memory(const Process& process);

// Its CPU time and disk traffic, with those of the children that it has waited for.
Usage usage_of(const Process& process);
// Of a process that has been waited for. The peak is that of its largest single process.
Usage usage_from(const rusage& counted);
// The same for all that this process has waited for.
Usage usage_of_children();
// Sums CPU time and disk traffic, and keeps the higher peak.
void add_usage(Usage& sum, const Usage& more);

std::chrono::nanoseconds own_cpu_time();

}  // namespace stoker
