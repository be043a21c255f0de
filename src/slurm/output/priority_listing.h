// sprio's table.
#pragma once

#include "model/job_record.h"
#include "slurm/output/listing.h"

namespace stoker::output {

// Unless it is long, it has only the factors that have a weight.
std::string priority_format(bool is_long, bool normalized, const PrioritySettings& weights = {});
std::vector<FieldName> priority_field_names();

// Whether the job waits for nothing but its turn.
bool competes(const JobRecord& job, Time now);

// A row for each job and partition; `partitions` narrows them. `view` is over priority_field_names().
Listing list_priorities(std::span<const JobRecord> jobs, const Strings& partitions, const View& view,
                        const Style& style, const PrioritySettings& weights = {});
Listing list_weights(const View& view, const Style& style, const PrioritySettings& weights = {});

}  // namespace stoker::output
