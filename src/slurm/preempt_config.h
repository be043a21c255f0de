// The settings of slurm.conf that are about preemption.
#pragma once

#include "model/cluster.h"
#include "slurm/config_syntax.h"

namespace stoker {

// From the settings of the whole cluster.
Result<PreemptionRules> read_preemption(std::span<const ConfigSetting> given);
// A mode that stoker lacks reads as Off.
Result<PreemptMode> read_preempt_mode(const ConfigSetting& setting);

// Refuses by name what those two let pass, so that a site's files load. For a cluster that runs real work.
Result<> check_preemption(std::span<const ConfigLine> lines, const PreemptionRules& rules);

std::string_view preempt_mode_name(PreemptMode mode);

}  // namespace stoker
