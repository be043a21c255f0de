// squeue's table of jobs.
#pragma once

#include <functional>

#include "model/job_record.h"
#include "slurm/output/listing.h"

namespace stoker::output {

inline constexpr std::string_view kJobFormat = "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R";
inline constexpr std::string_view kLongJobFormat = "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R";
inline constexpr std::string_view kStartFormat = "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R";
inline constexpr std::string_view kJobOrder = "P,t,-Q";

struct JobRows {
  bool one_per_task = false;       // of an array's waiting tasks
  bool one_per_partition = false;  // of a job that waits in several
  Strings partitions;              // the only ones that get such a row; empty: all
};

std::vector<FieldName> job_field_names();

// Calls its argument with each job, in any order.
using JobSource = std::function<void(const std::function<void(const JobRecord&)>&)>;

// `view` is over job_field_names().
Listing list_jobs(const JobSource& jobs, const JobRows& shape, const View& view, const Style& style);

}  // namespace stoker::output
