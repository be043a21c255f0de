// site.conf: what a site's slurm.conf cannot say. Its release, and what its database holds for one user.
#pragma once

#include "model/cluster.h"
#include "slurm/config_values.h"

namespace stoker {

// Each is also the heading of its column in sacctmgr's tables.
inline constexpr std::string_view kLimitKeys =
    "MaxWall MinTRES MaxTRES MaxTRESPerNode MaxTRESMins MaxTRESPU MaxTRESPA GrpTRES MaxJobs MaxJobsPU "
    "MaxJobsPA GrpJobs MaxSubmit MaxSubmitPU MaxSubmitPA GrpSubmit";

// From 22.05.8 or 26.05.4-0pre1.
std::optional<SlurmRelease> parse_release(std::string_view version);

// Adds to a cluster that has its partitions.
Result<> read_site(std::span<const ConfigLine> lines, Cluster& cluster);

}  // namespace stoker
