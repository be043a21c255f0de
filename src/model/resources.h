// What a job or a step asks for, as the user wrote it, and what it is given.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/cluster.h"

namespace stoker {

struct GpuCount {
  std::string type;  // empty: any
  int count = 0;
};

struct Resources {
  std::optional<int> min_nodes;
  std::optional<int> max_nodes;
  std::optional<int> tasks;
  std::optional<int> tasks_per_node;
  std::optional<int> tasks_per_socket;
  std::optional<int> tasks_per_core;
  std::optional<int> tasks_per_gpu;
  std::optional<int> cpus_per_task;
  std::optional<int> cpus_per_gpu;
  std::optional<int> min_cpus_per_node;
  std::optional<int> sockets_per_node;
  std::optional<int> cores_per_socket;
  std::optional<int> threads_per_core;

  std::optional<GpuCount> gpus;  // for the whole job
  std::optional<GpuCount> gpus_per_node;
  std::optional<GpuCount> gpus_per_socket;
  std::optional<GpuCount> gpus_per_task;
  bool gpus_from_gres = false;  // gpus_per_node was written as --gres, which sets no variable
  std::vector<Gres> other_gres;

  // At most one of the three is set.
  std::optional<MiB> memory_per_node;  // 0: all of it
  std::optional<MiB> memory_per_cpu;
  std::optional<MiB> memory_per_gpu;
  MiB tmp_disk = 0;

  std::string constraint;
  std::string preference;  // a constraint that is dropped when it cannot be met
  Strings required_nodes;
  Strings excluded_nodes;
  bool exclusive = false;
  bool overcommit = false;
  std::string shard_type;  // of --gres=shard:TYPE:N

  // The type that any of the GPU options names.
  std::string gpu_type() const;
  int shards_per_node() const;
};

// Slurm's "trackable resources": the totals of a request or an allocation.
struct Tres {
  int nodes = 0;
  int tasks = 0;
  int cpus = 0;
  MiB memory = 0;
  std::vector<GpuCount> gpus;           // by type
  std::optional<std::int64_t> billing;  // by the partition's weights; without any, the CPUs are billed
  int shards = 0;                       // `gpus` leaves out those that are shared

  int gpu_count() const;
  void add_gpus(const std::string& type, int count);
};

struct HeldGpu {
  int position = 0;  // in Node::gpus
  Gpu gpu;
  int shards = 0;  // 0: all of it
};

// A job's part of one node.
struct NodeShare {
  std::string node;
  bool is_virtual = false;
  int tasks = 0;
  std::vector<int> cpus;  // ascending, from 0 to Node::cpus - 1
  MiB memory = 0;
  std::vector<HeldGpu> gpus;
  // On a real node only.
  std::vector<int> kernel_cpus;  // beside `cpus`
  std::uint8_t real_gpu_variables =
      0;  // of all the node's GPUs, so that they can be hidden from a job without any
};

using Allocation = std::vector<NodeShare>;

Tres totals(const Allocation& allocation);
Strings node_names(const Allocation& allocation);

}  // namespace stoker
