#include "model/resources.h"

namespace stoker {

std::string Resources::gpu_type() const {
  for (const auto* option : {&gpus, &gpus_per_node, &gpus_per_socket, &gpus_per_task}) {
    if (*option && !(*option)->type.empty()) return (*option)->type;
  }
  return shard_type;
}

int Resources::shards_per_node() const {
  const auto found = std::ranges::find(other_gres, kShard, &Gres::name);
  return found == other_gres.end() ? 0
                                   : static_cast<int>(std::clamp<std::int64_t>(found->count, 0, kNoLimit));
}

int Tres::gpu_count() const {
  int count = 0;
  for (const GpuCount& typed : gpus) count += typed.count;
  return count;
}

void Tres::add_gpus(const std::string& type, int count) {
  const auto found = std::ranges::find(gpus, type, &GpuCount::type);
  if (found != gpus.end()) {
    found->count += count;
  } else if (count > 0) {
    gpus.push_back({type, count});
  }
}

Tres totals(const Allocation& allocation) {
  Tres sum{.nodes = static_cast<int>(allocation.size())};
  for (const NodeShare& share : allocation) {
    sum.tasks += share.tasks;
    sum.cpus += static_cast<int>(share.cpus.size());
    sum.memory += share.memory;
    for (const HeldGpu& held : share.gpus) {
      if (held.shards == 0) sum.add_gpus(held.gpu.type, 1);
      sum.shards += held.shards;
    }
  }
  return sum;
}

Strings node_names(const Allocation& allocation) {
  Strings names;
  for (const NodeShare& share : allocation) names.push_back(share.node);
  return names;
}

}  // namespace stoker
