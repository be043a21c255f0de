// squeue's table of steps.
#pragma once

#include "slurm/output/job_filter.h"
#include "slurm/output/listing.h"

namespace stoker::output {

inline constexpr std::string_view kStepFormat = "%.15i %.8j %.9P %.8u %.9M %N";
inline constexpr std::string_view kStepOrder = "P,i";

std::vector<FieldName> step_field_names();

// The live steps that `filter` names. `view` is over step_field_names().
Listing list_steps(std::span<const JobRecord> jobs, const JobFilter& filter, const View& view,
                   const Style& style);

}  // namespace stoker::output
