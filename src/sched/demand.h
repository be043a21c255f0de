// A request in the scheduler's terms: defaults filled in, and the many ways to say one thing reduced to one.
#pragma once

#include <array>

#include "model/resources.h"

namespace stoker {

// An amount of one node's resources. Whole GPUs are counted by kind, in the order of
// NodeInventory::gpu_types.
//
// Shards go by the GPU's position, with no zero at the end. A node's total has none, so what is free has
// minus those in use. A shared GPU is still counted in `gpus`: that way rooms add up, whichever sharer leaves
// last.
struct Room {
  std::int64_t cpus = 0;
  MiB memory = 0;
  std::array<int, kMaxGpuTypesPerNode> gpus{};
  std::vector<int> shards;

  int shards_of(int gpu) const { return gpu < std::ssize(shards) ? shards[gpu] : 0; }
  void add_shards(int gpu, int count);

  Room& operator+=(const Room& other);
  Room& operator-=(const Room& other);
  // Keeps the lesser of each resource.
  void lower_to(const Room& other);

  bool operator==(const Room&) const = default;
};

struct NodeInventory {
  NodeInventory(const Node& node, const ClusterSettings& settings);

  Room total;
  // Of each kind. GPUs of one type that have different numbers of shards are different kinds.
  Strings gpu_types;
  std::vector<int> gpu_shards;
  std::vector<int> kinds;  // of each GPU
  int sockets = 1;
  int threads_per_core = 1;
  bool whole_cores = true;
  bool shares_out_memory = true;
  // As the node before it. A large cluster is long runs of twins, and mostly so is what they have free.
  bool is_twin = false;

  bool operator==(const NodeInventory&) const = default;

  // How many of the GPUs in `room` are of that type, or of any when it is empty.
  int gpus_of_type(const Room& room, std::string_view type) const;
  // By kind, those of `free` that nobody shares. Below 0 where a plan has promised one twice.
  std::array<int, kMaxGpuTypesPerNode> unshared_gpus(const Room& free) const;
  // The position of the fullest GPU that has room for so many shards.
  std::optional<int> gpu_for_shards(const Room& free, std::string_view type, int shards) const;
};

std::vector<NodeInventory> take_inventory(const Cluster& cluster);

enum class MemoryUnit { Node, Cpu, Gpu };

struct Demand {
  int min_nodes = 1;
  int max_nodes = kNoLimit;
  bool widest = false;  // a range of nodes was given: take as many as are free

  // Totals to cover, or 0; and what each node gets at least, and at most.
  int tasks = 0;
  int gpus = 0;
  int tasks_per_node = 0;  // exactly, when not 0
  int gpus_per_node = 0;   // exactly, when not 0
  int tasks_per_socket = 0;
  int min_cpus = 0;
  int max_cpus = kNoLimit;

  int cpus_per_task = 1;
  int cpus_per_gpu = 0;
  int gpus_per_task = 0;
  int tasks_per_gpu = 0;
  int tasks_per_core = 0;
  int threads_per_core = 0;
  std::string gpu_type;
  int shards = 0;  // on each node, of one GPU

  MemoryUnit memory_unit = MemoryUnit::Node;
  MiB memory = 0;                  // for each unit; 0: all the node's
  bool memory_is_default = false;  // then it shrinks to what the node has
  bool exclusive = false;
  bool overcommit = false;

  auto operator<=>(const Demand&) const = default;
};

// Tasks and GPUs on one node: the two things that placement chooses. The rest follows from them.
struct Load {
  int tasks = 1;
  int gpus = 0;
};

// The least that each node of the job carries.
Load least_load(const Demand& demand);

struct Need {
  std::int64_t tasks = 0;
  std::int64_t cpus = 0;
  std::int64_t gpus = 0;
  MiB memory = 0;
};

// What that load takes of the node.
Need need_of(const Demand& demand, Load load, const NodeInventory& node);

}  // namespace stoker
