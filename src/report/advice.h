// What to do differently next time. A rule is silent unless the recording bears it out.
#pragma once

#include "model/job_report.h"

namespace stoker {

std::vector<Advice> advice_for(const JobReport& report);

}  // namespace stoker
