// The PartitionName and NodeSet lines of slurm.conf.
#pragma once

#include "slurm/node_config.h"

namespace stoker {

inline constexpr Vocabulary kPartitionKeys{
    .used =
        "PartitionName Nodes Default Hidden OverSubscribe Shared State PriorityTier Priority MaxTime "
        "DefaultTime MinNodes MaxNodes MaxCPUsPerNode AllowAccounts DenyAccounts AllowQos DenyQos "
        "DefMemPerCPU DefMemPerNode DefMemPerGPU DefCpuPerGPU MaxMemPerCPU MaxMemPerNode JobDefaults "
        "TRESBillingWeights QOS ReqResv AllowGroups GraceTime PreemptMode PriorityJobFactor",
    .skipped =
        "AllocNodes Alternate CpuBind DisableRootJobs ExclusiveTopo ExclusiveUser LLN "
        "MaxCPUsPerSocket OverTimeLimit PowerDownOnIdle "
        "ResumeTimeout RootOnly SelectTypeParameters SuspendTime SuspendTimeout Topology"};

// `inherited`, changed by the DefMemPerCPU and its like among `settings`.
Result<JobDefaults> read_job_defaults(std::span<const ConfigSetting> settings, const JobDefaults& inherited);

// In the order written. Their nodes are positions among those of `nodes` that are not FUTURE.
Result<std::vector<Partition>> read_partitions(std::span<const ConfigLine> lines,
                                               std::span<const NodeDeclaration> nodes,
                                               const JobDefaults& cluster_defaults);

}  // namespace stoker
