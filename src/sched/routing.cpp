#include "sched/routing.h"

namespace stoker {
namespace {

bool takes_kind(const Partition& partition, const JobRequest& request) {
  return partition.use != (request.is_batch ? PartitionUse::InteractiveOnly : PartitionUse::BatchOnly);
}

template <class Test>
std::string options_for(const Cluster& cluster, Test passes) {
  Strings options;
  for (const Partition& partition : cluster.partitions) {
    if (!partition.hidden && passes(partition)) options.push_back("--partition=" + partition.name);
  }
  return join(options, " or ");
}

}  // namespace

Result<> check_use(const Cluster& cluster, const Partition& partition, const JobRequest& request) {
  if (takes_kind(partition, request)) return {};
  const std::string others =
      options_for(cluster, [&](const Partition& other) { return takes_kind(other, request); });
  return fail("Access/permission denied")
      .advise("Partition {} is for {} jobs only. {}{}.", partition.name,
              request.is_batch ? "interactive" : "batch",
              request.is_batch ? "Use srun or salloc" : "Submit a script with sbatch",
              others.empty() ? "" : ", or give " + others);
}

std::optional<int> debug_partition_for(const Cluster& cluster, const JobRequest& request) {
  if (!request.partitions.empty() || !request.time_limit) return std::nullopt;
  const auto found = std::ranges::find_if(cluster.partitions, [&](const Partition& partition) {
    return request.time_limit < partition.attracts_under;
  });
  if (found == cluster.partitions.end()) return std::nullopt;
  return static_cast<int>(found - cluster.partitions.begin());
}

bool is_open_to(const Cluster& cluster, const Partition& partition, uid_t user,
                std::span<const gid_t> groups) {
  return !cluster.is_shared || user == 0 || partition.allow_groups.empty() ||
         std::ranges::any_of(partition.allowed_gids, [&](gid_t group) { return contains(groups, group); });
}

Result<> keep_to_groups(const Cluster& cluster, uid_t user, std::span<const gid_t> groups,
                        JobRequest& request) {
  const auto is_open = [&](const Partition& partition) {
    return is_open_to(cluster, partition, user, groups);
  };
  const auto debug = debug_partition_for(cluster, request);
  const bool names_none = request.partitions.empty();
  for (const Partition& partition : cluster.partitions) {
    if (is_open(partition)) {
      // Naming it keeps the job out of the debug partition.
      if (names_none && partition.is_default && debug && !is_open(cluster.partitions[*debug]))
        request.partitions = {partition.name};
      continue;
    }
    if (names_none ? !partition.is_default : std::erase(request.partitions, partition.name) == 0) continue;
    if (names_none && debug && is_open(cluster.partitions[*debug]))
      request.partitions = {cluster.partitions[*debug].name};
    if (!request.partitions.empty()) continue;
    const std::string others = options_for(cluster, is_open);
    return fail("User's group not permitted to use this partition")
        .advise("Partition {} is for the members of {}.{}", partition.name,
                join(partition.allow_groups, ", "), others.empty() ? "" : fmt::format(" Give {}.", others));
  }
  return {};
}

}  // namespace stoker
