// From a job's record and its nodes' recordings to one report.
#pragma once

#include "meter/digest.h"

namespace stoker {

// `nodes` may lack any or all of the job's. Neither gives carbon or advice.
JobReport assemble(const JobRecord& job, std::vector<NodeFindings> nodes, Time now);
JobReport assemble(std::string label, std::vector<NodeFindings> nodes);

}  // namespace stoker
