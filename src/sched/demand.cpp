#include "sched/demand.h"

#include "base/arithmetic.h"

namespace stoker {

void Room::add_shards(int gpu, int count) {
  if (gpu >= std::ssize(shards)) shards.resize(gpu + 1);
  shards[gpu] += count;
  while (!shards.empty() && shards.back() == 0) shards.pop_back();
}

Room& Room::operator+=(const Room& other) {
  cpus += other.cpus;
  memory += other.memory;
  for (std::size_t type = 0; type < gpus.size(); ++type) gpus[type] += other.gpus[type];
  for (int gpu = 0; gpu < std::ssize(other.shards); ++gpu) add_shards(gpu, other.shards[gpu]);
  return *this;
}

Room& Room::operator-=(const Room& other) {
  cpus -= other.cpus;
  memory -= other.memory;
  for (std::size_t type = 0; type < gpus.size(); ++type) gpus[type] -= other.gpus[type];
  for (int gpu = 0; gpu < std::ssize(other.shards); ++gpu) add_shards(gpu, -other.shards[gpu]);
  return *this;
}

void Room::lower_to(const Room& other) {
  cpus = std::min(cpus, other.cpus);
  memory = std::min(memory, other.memory);
  for (std::size_t type = 0; type < gpus.size(); ++type) gpus[type] = std::min(gpus[type], other.gpus[type]);
  for (int gpu = 0; gpu < std::max(std::ssize(shards), std::ssize(other.shards)); ++gpu)
    add_shards(gpu, std::min(other.shards_of(gpu) - shards_of(gpu), 0));
}

NodeInventory::NodeInventory(const Node& node, const ClusterSettings& settings)
    : total{node.cpus, node.memory},
      sockets(node.sockets),
      // A site may count cores as its CPUs, though each has several threads.
      threads_per_core(node.cpus > node.sockets * node.cores_per_socket ? node.threads_per_core : 1),
      whole_cores(settings.whole_cores),
      shares_out_memory(settings.shares_out_memory) {
  for (const Gpu& gpu : node.gpus) {
    std::size_t kind = 0;
    while (kind < gpu_types.size() && (gpu_types[kind] != gpu.type || gpu_shards[kind] != gpu.shards)) ++kind;
    if (kind == gpu_types.size()) {
      gpu_types.push_back(gpu.type);
      gpu_shards.push_back(gpu.shards);
    }
    ++total.gpus.at(kind);
    kinds.push_back(static_cast<int>(kind));
  }
}

std::array<int, kMaxGpuTypesPerNode> NodeInventory::unshared_gpus(const Room& free) const {
  auto counts = free.gpus;
  for (std::size_t gpu = 0; gpu < free.shards.size(); ++gpu) {
    if (free.shards[gpu] < 0) --counts.at(kinds[gpu]);
  }
  return counts;
}

int NodeInventory::gpus_of_type(const Room& room, std::string_view type) const {
  const auto unshared = unshared_gpus(room);
  int count = 0;
  for (std::size_t i = 0; i < gpu_types.size(); ++i) {
    if (type.empty() || gpu_types[i] == type) count += std::max(unshared[i], 0);
  }
  return count;
}

std::optional<int> NodeInventory::gpu_for_shards(const Room& free, std::string_view type, int shards) const {
  const auto unshared = unshared_gpus(free);
  std::optional<int> best;
  std::pair<bool, int> best_fit;
  for (int gpu = 0; gpu < std::ssize(kinds); ++gpu) {
    const int kind = kinds[gpu];
    const bool is_new = free.shards_of(gpu) >= 0;
    const int left = gpu_shards[kind] + std::min(free.shards_of(gpu), 0);
    if ((!type.empty() && gpu_types[kind] != type) || left < shards || unshared.at(kind) < (is_new ? 1 : 0))
      continue;
    if (!best || std::pair{is_new, left} < best_fit)
      std::tie(best, best_fit) = std::pair{gpu, std::pair{is_new, left}};
  }
  return best;
}

std::vector<NodeInventory> take_inventory(const Cluster& cluster) {
  std::vector<NodeInventory> inventory;
  for (const Node& node : cluster.nodes) inventory.emplace_back(node, cluster.settings);
  for (auto node = std::ssize(inventory) - 1; node > 0; --node)
    inventory[node].is_twin = inventory[node] == inventory[node - 1];
  return inventory;
}

Load least_load(const Demand& demand) {
  return {std::max(demand.tasks_per_node, 1), std::max(demand.gpus_per_node, demand.gpus > 0 ? 1 : 0)};
}

Need need_of(const Demand& demand, Load load, const NodeInventory& node) {
  Need need;
  need.tasks = std::max<std::int64_t>(load.tasks, times(load.gpus, demand.tasks_per_gpu));
  need.gpus = std::max<std::int64_t>(load.gpus, times(load.tasks, demand.gpus_per_task));

  const std::int64_t threads = node.threads_per_core;
  need.cpus = std::max({times(demand.overcommit ? 1 : need.tasks, demand.cpus_per_task),
                        times(need.gpus, demand.cpus_per_gpu), std::int64_t{demand.min_cpus}});
  if (demand.threads_per_core > 0) need.cpus = times(divide_up(need.cpus, demand.threads_per_core), threads);
  if (demand.tasks_per_core > 0 && !demand.overcommit) {
    need.cpus = std::max(need.cpus, times(divide_up(need.tasks, demand.tasks_per_core), threads));
  }
  if (node.whole_cores && need.cpus <= node.total.cpus) {
    need.cpus = std::min(divide_up(need.cpus, threads) * threads, node.total.cpus);
  }
  if (demand.exclusive) {
    need.cpus = std::max(need.cpus, node.total.cpus);
    need.gpus = std::max<std::int64_t>(need.gpus, node.gpus_of_type(node.total, demand.gpu_type));
  }

  const std::int64_t units = demand.memory_unit == MemoryUnit::Cpu   ? need.cpus
                             : demand.memory_unit == MemoryUnit::Gpu ? need.gpus
                                                                     : 1;
  need.memory = demand.memory == 0 ? node.total.memory : times(demand.memory, units);
  if (demand.memory_is_default) need.memory = std::min(need.memory, node.total.memory);
  return need;
}

}  // namespace stoker
