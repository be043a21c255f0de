// sprio's table. The queue is first come, first served, so every factor of Slurm's has no weight.
#pragma once

#include "model/job_record.h"
#include "slurm/output/listing.h"

namespace stoker::output {

std::string_view priority_format(bool is_long, bool normalized);
std::vector<FieldName> priority_field_names();

// Whether the job waits for nothing but its turn.
bool competes(const JobRecord& job, Time now);

// A row for each job and partition; `partitions` narrows them. `view` is over priority_field_names().
Listing list_priorities(std::span<const JobRecord> jobs, const Strings& partitions, const View& view,
                        const Style& style);
Listing list_weights(const View& view, const Style& style);

}  // namespace stoker::output
