// Taking a faulty node out of service, and putting it back.
#pragma once

#include "site/setup/doctor.h"

namespace stoker {

// The words for `scontrol update`, given the output of `scontrol show node`; none if nothing is to change.
// A reason that is not the doctor's own is never replaced, and its node is never resumed. Pure.
Strings drain_update(std::string_view shown_node, std::span<const HealthFinding> findings);

// "drained", "resumed", or empty.
Result<std::string> drain_or_resume(const std::string& slurm_conf, const std::string& node,
                                    std::span<const HealthFinding> findings);

}  // namespace stoker
