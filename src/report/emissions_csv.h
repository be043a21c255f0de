// Reports in the columns and units of CodeCarbon's emissions.csv, for the tools that read that.
#pragma once

#include "model/job_report.h"

namespace stoker {

// A header, and a row for each job. Unknown is an empty cell. Unlike in a report, energy includes PUE.
std::string emissions_csv(std::span<const JobReport> reports);

// The rows of a file as it was, then those of `fresh`, which replace any of the same run. Absent when
// the file has other columns.
std::optional<std::string> merge_emissions(std::string_view file, std::string_view fresh);

}  // namespace stoker
