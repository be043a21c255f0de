#pragma once

#include <span>
#include <string>

#include "model/job_report.h"

namespace stoker {

// One page that needs nothing else. Several reports get a table, and a section each.
std::string report_as_html(std::span<const JobReport> reports);

}  // namespace stoker
