// Job ids, array indices and dependencies in Slurm's notation.
#pragma once

#include "base/result.h"
#include "model/job_record.h"

namespace stoker {

// 0-9, 1,3,5, 0-15:4.
Result<IndexSet> parse_indices(std::string_view text);
std::string format_indices(const IndexSet& indices);
// The same with an optional %THROTTLE.
Result<ArrayRequest> parse_array(std::string_view text);
// A record's tasks: 3, or 2-9%2.
std::string format_tasks(const ArrayMembership& array);

// 12, 12_3, 12_[1-4], 12_*, 12.0, 12.batch.
Result<JobSelector> parse_job_selector(std::string_view text);
// Several, between commas or blanks.
Result<std::vector<JobSelector>> parse_job_selectors(std::string_view text);

// 12, 12_3 or 12_[2-9%2].
std::string format_job_id(const JobRecord& job);
// 0 or batch.
std::string format_step_id(int step);

Result<Dependencies> parse_dependencies(std::string_view text);
// What is still awaited, as afterok:12(unfulfilled); empty when nothing is.
std::string format_dependencies(const Dependencies& dependencies);

// All of them, as --dependency takes them.
std::string format_dependency_option(const Dependencies& dependencies);

}  // namespace stoker
