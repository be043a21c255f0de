// Gathering what a report is made from.
#pragma once

#include "backend/backend.h"
#include "report/carbon.h"

namespace stoker {

// The most points in each of a report's traces.
enum class Detail : std::size_t { Figures = 0, Sparklines = 256, Plots = 4096 };

// Adds the faults as notes, and the carbon and advice.
JobReport conclude(JobReport report, const Strings& faults, const Grid& grid);
std::string describe_fault(std::string_view file, const Error& fault);

// A recording that is missing or damaged makes the report thinner, and is no error.
JobReport report_on(Backend& backend, const JobRecord& job, const Grid& grid, Detail detail);

// `path` is a recording's folder, one of its files, or a file with what `scontrol show job` printed.
Result<JobReport> report_on_recording(const std::string& path, const Grid& grid, Detail detail);

}  // namespace stoker
