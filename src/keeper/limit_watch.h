// Holds a job to its memory and its CPUs by looking, where no cgroup does.
#pragma once

#include "base/process_table.h"

namespace stoker {

class LimitWatch {
 public:
  // With no `cpus`, it may run on any.
  LimitWatch(std::int64_t memory_bytes, std::vector<int> cpus);

  Steady::time_point due() const { return due_; }
  std::int64_t memory_limit() const { return memory_bytes_; }

  // Puts threads that have strayed back on the CPUs. Returns the memory in use if it is over the limit.
  std::optional<std::int64_t> look();

 private:
  std::int64_t memory_bytes_;
  std::vector<int> cpus_;
  Steady::time_point due_;
};

}  // namespace stoker
