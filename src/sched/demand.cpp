#include "sched/demand.h"

#include "base/arithmetic.h"

namespace stoker {

Room& Room::operator+=(const Room& other) {
  cpus += other.cpus;
  memory += other.memory;
  for (std::size_t type = 0; type < gpus.size(); ++type) gpus[type] += other.gpus[type];
  return *this;
}

Room& Room::operator-=(const Room& other) {
  cpus -= other.cpus;
  memory -= other.memory;
  for (std::size_t type = 0; type < gpus.size(); ++type) gpus[type] -= other.gpus[type];
  return *this;
}

void Room::lower_to(const Room& other) {
  cpus = std::min(cpus, other.cpus);
  memory = std::min(memory, other.memory);
  for (std::size_t type = 0; type < gpus.size(); ++type) gpus[type] = std::min(gpus[type], other.gpus[type]);
}

NodeInventory::NodeInventory(const Node& node, const ClusterSettings& settings)
    : total{node.cpus, node.memory},
      sockets(node.sockets),
      // A site may count cores as its CPUs, though each has several threads.
      threads_per_core(node.cpus > node.sockets * node.cores_per_socket ? node.threads_per_core : 1),
      whole_cores(settings.whole_cores),
      shares_out_memory(settings.shares_out_memory) {
  for (const Gpu& gpu : node.gpus) {
    if (!contains(gpu_types, gpu.type)) gpu_types.push_back(gpu.type);
    ++total.gpus.at(std::ranges::find(gpu_types, gpu.type) - gpu_types.begin());
  }
}

int NodeInventory::gpus_of_type(const Room& room, std::string_view type) const {
  int count = 0;
  for (std::size_t i = 0; i < gpu_types.size(); ++i) {
    if (type.empty() || gpu_types[i] == type) count += room.gpus[i];
  }
  return count;
}

std::vector<NodeInventory> take_inventory(const Cluster& cluster) {
  std::vector<NodeInventory> inventory;
  for (const Node& node : cluster.nodes) inventory.emplace_back(node, cluster.settings);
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
