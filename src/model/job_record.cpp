#include "model/job_record.h"

namespace stoker {

Millis JobRecord::elapsed(Time now) const {
  if (!started) return 0ms;
  const Time until = suspended_since.value_or(ended.value_or(now));
  return std::max(0ms, until - *started - suspended_for);
}

std::optional<int> JobRecord::array_task() const {
  if (!array || array->tasks.size() != 1) return std::nullopt;
  return array->tasks.front();
}

bool JobSelector::matches(const JobRecord& job) const {
  const bool in_array = job.array && job.array->array_id == id;
  if (!tasks) return job.id == id || in_array;
  return in_array && !common_indices(*tasks, job.array->tasks).empty();
}

}  // namespace stoker
