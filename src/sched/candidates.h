// The nodes that a request may use at all, whatever is running.
#pragma once

#include "base/result.h"
#include "sched/placement.h"

namespace stoker {

std::optional<int> node_position(const Cluster& cluster, std::string_view name);

// Refuses nodes, features and generic resources that the cluster has never heard of.
Result<> check_names(const Cluster& cluster, const Resources& asked);

// In order of preference. The error says which option left no node; it is advice, not Slurm's phrase.
Result<std::vector<NodeChoice>> node_choices(const Cluster& cluster, const Partition& partition,
                                             const Resources& asked);

}  // namespace stoker
