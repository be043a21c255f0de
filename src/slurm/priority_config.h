// slurm.conf's Priority settings.
#pragma once

#include "model/cluster.h"
#include "slurm/config_syntax.h"

namespace stoker {

Result<PrioritySettings> read_priority(std::span<const ConfigSetting> given);

std::string_view reset_name(ResetPeriod period);

}  // namespace stoker
