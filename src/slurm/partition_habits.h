// The settings of stoker.conf that stand in for a site's job_submit plug-in.
#pragma once

#include "model/cluster.h"
#include "slurm/config_syntax.h"

namespace stoker {

// DebugPartition, DebugTime, InteractivePartitions and BatchPartitions.
Result<> apply_partition_habits(std::span<const ConfigSetting> settings, Cluster& cluster);

}  // namespace stoker
