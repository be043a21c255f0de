// Which partitions are open to a job, by its kind and its owner's groups.
#pragma once

#include <span>

#include "base/result.h"
#include "model/cluster.h"
#include "model/job_request.h"

namespace stoker {

// Interactive-only and batch-only partitions.
Result<> check_use(const Cluster& cluster, const Partition& partition, const JobRequest& request);

// The position of the debug partition, if the job names none and is short enough for that one.
std::optional<int> debug_partition_for(const Cluster& cluster, const JobRequest& request);

// AllowGroups, which holds only in a shared engine, and never for root.
bool is_open_to(const Cluster& cluster, const Partition& partition, uid_t user,
                std::span<const gid_t> groups);
// Takes the partitions that are closed to its owner out of the request. Fails if that leaves none.
Result<> keep_to_groups(const Cluster& cluster, uid_t user, std::span<const gid_t> groups,
                        JobRequest& request);

}  // namespace stoker
