// The NodeName and DownNodes lines of slurm.conf.
#pragma once

#include "slurm/config_values.h"
#include "slurm/gres_config.h"

namespace stoker {

inline constexpr Vocabulary kNodeKeys{
    .used =
        "NodeName NodeHostname CPUs Procs Boards Sockets SocketsPerBoard CoresPerSocket ThreadsPerCore "
        "CoreSpecCount CpuSpecList RealMemory MemSpecLimit TmpDisk Weight Features Feature Gres State Reason",
    .skipped = "NodeAddr BcastAddr Port CpuBind Parameters RestrictedCoresPerGPU Topology TRESWeights"};

// What the configuration says of one node. What it leaves unsaid is absent.
struct NodeDeclaration {
  std::string name;
  std::string host;
  std::string place;

  std::optional<int> cpus;
  int boards = 1;
  std::optional<int> sockets_per_board;
  std::optional<int> cores_per_socket;
  std::optional<int> threads_per_core;
  int reserved_core_count = 0;
  std::vector<int> reserved_cpus;

  std::optional<MiB> memory;
  MiB reserved_memory = 0;
  std::optional<MiB> tmp_disk;
  int weight = 1;
  std::optional<Strings> features;

  NodeGres gres;
  std::vector<DeclaredGpu> gpus;  // gres.gpus one by one, with what gres.conf adds

  std::string_view state = "UNKNOWN";
  std::string reason;

  // FUTURE nodes may be named in partitions, but are no part of the cluster.
  bool is_future() const { return state == "FUTURE"; }
};

// In natural order of their names. Other lines than NodeName and DownNodes are passed over.
Result<std::vector<NodeDeclaration>> read_nodes(std::span<const ConfigLine> lines, const GresConfig& gres);

// The position of the node called `name`, which `setting` mentions.
Result<std::size_t> find_node(std::span<const NodeDeclaration> nodes, const std::string& name,
                              const ConfigSetting& setting);

}  // namespace stoker
