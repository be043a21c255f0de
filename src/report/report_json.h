#pragma once

#include "model/job_report.h"

namespace stoker {

// {"jobs": [...], "total": {...}}. Unknown is null.
std::string reports_as_json(std::span<const JobReport> reports);

}  // namespace stoker
