#pragma once

#include <string>

#include "model/job_report.h"

namespace stoker {

// The bytes of a picture of the report's key figures and plots.
std::string report_as_png(const JobReport& report);

}  // namespace stoker
