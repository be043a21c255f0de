#include "sched/rehearsal.h"

#include <cctype>
#include <set>

#include "base/arithmetic.h"
#include "sched/admission.h"
#include "sched/sizing.h"
#include "slurm/constraint.h"
#include "slurm/hostlist.h"

namespace stoker {
namespace {

// Guesses for what a request leaves to the cluster.
constexpr int kUsualGpusPerNode = 8;
constexpr int kUsualCpusPerNode = 64;

std::uint8_t variables_for(const std::string& type) {
  if (type.empty()) return kEveryGpuVariable;
  const std::string name = lower(type);
  const bool is_instinct =
      name.starts_with("mi") && name.size() > 2 && std::isdigit(static_cast<unsigned char>(name[2])) != 0;
  const bool is_amd =
      is_instinct || name.starts_with("amd") || name.starts_with("radeon") || name.starts_with("gfx");
  return is_amd ? kRocrVariable : kCudaVariable;
}

int count_nodes(const Demand& demand) {
  const std::int64_t gpus = std::max<std::int64_t>(demand.gpus, times(demand.tasks, demand.gpus_per_task));
  return clamp_to_int(
      std::clamp<std::int64_t>(divide_up(gpus, kUsualGpusPerNode), demand.min_nodes, demand.max_nodes));
}

Result<Node> shape_node(const Resources& asked, Demand demand, int nodes, MiB machine_memory) {
  const Load least = least_load(demand);
  const Load load{std::max(least.tasks, clamp_to_int(divide_up(demand.tasks, nodes))),
                  std::max(least.gpus, clamp_to_int(divide_up(demand.gpus, nodes)))};
  Node node;
  node.threads_per_core = std::max({demand.threads_per_core, demand.tasks_per_core, 1});
  node.cpus = node.threads_per_core;
  const bool exclusive = std::exchange(demand.exclusive, false);
  if (exclusive) demand.min_cpus = std::max(demand.min_cpus, kUsualCpusPerNode);
  node.memory = machine_memory;
  const Need need = need_of(demand, load, NodeInventory{node, {}});
  node.sockets = std::max(
      asked.sockets_per_node.value_or(1),
      demand.tasks_per_socket > 0 ? clamp_to_int(divide_up(need.tasks, demand.tasks_per_socket)) : 1);
  const std::int64_t threads_in_a_row = times(node.sockets, node.threads_per_core);
  node.cores_per_socket =
      std::max(asked.cores_per_socket.value_or(1), clamp_to_int(divide_up(need.cpus, threads_in_a_row)));
  node.cpus = clamp_to_int(times(threads_in_a_row, node.cores_per_socket));
  if (node.cpus > kMaxCpusPerNode || need.gpus > kMaxGpusPerNode) {
    return fail("a virtual node can have at most {} CPUs and {} GPUs", kMaxCpusPerNode, kMaxGpusPerNode)
        .advise("Spread the job with --nodes.");
  }
  node.memory = std::max({machine_memory, need.memory,
                          demand.memory_unit == MemoryUnit::Cpu ? times(demand.memory, node.cpus) : 0});
  node.tmp_disk = asked.tmp_disk;
  node.other_gres = asked.other_gres;
  for (int index = 0; index < need.gpus; ++index)
    node.gpus.push_back({demand.gpu_type, variables_for(demand.gpu_type), index});
  if (const int shards = asked.shards_per_node(); shards > 0 && node.gpus.empty())
    node.gpus.push_back({demand.gpu_type, variables_for(demand.gpu_type)});
  for (Gpu& gpu : node.gpus) gpu.shards = asked.shards_per_node();
  for (const std::string* expression : {&asked.constraint, &asked.preference}) {
    for (std::string& feature : TRY(parse_constraint(*expression)).features)
      node.features.push_back(std::move(feature));
  }
  return node;
}

Strings name_nodes(const Resources& asked, int count, std::string_view stem, NodeNaming naming) {
  std::set<std::string> names{asked.required_nodes.begin(), asked.required_nodes.end()};
  const std::set<std::string> excluded{asked.excluded_nodes.begin(), asked.excluded_nodes.end()};
  for (std::size_t i = 0; std::ssize(names) < count; ++i) {
    std::string name =
        naming == NodeNaming::Addresses ? virtual_address(i) : fmt::format("{}{:03}", stem, i + 1);
    if (!excluded.contains(name)) names.insert(std::move(name));
  }
  Strings sorted{names.begin(), names.end()};
  std::ranges::sort(sorted, natural_less);
  return sorted;
}

}  // namespace

std::string virtual_address(std::size_t position) {
  constexpr std::size_t kHosts = 254;  // ending in neither 0 nor 255, which some programs mistrust
  const std::size_t network = position / kHosts + 1;
  return fmt::format("127.{}.{}.{}", network / 256, network % 256, position % kHosts + 1);
}

Result<Cluster> shape_cluster(const JobRequest& request, MiB machine_memory, NodeNaming naming) {
  const Resources& asked = request.resources;
  Partition partition{.name = request.partitions.empty() ? "rehearsal" : request.partitions.front(),
                      .is_default = true};
  if (const auto constraint = parse_constraint(asked.constraint); !constraint) {
    return fail("Invalid feature specification").advise("--constraint: {}.", constraint.error().message);
  }
  const Demand demand = TRY(make_demand(asked, partition));
  const int count = count_nodes(demand);
  if (count > kMaxRehearsalNodes) {
    return fail("a rehearsal can have at most {} nodes", kMaxRehearsalNodes)
        .advise("Try the script on fewer, with --nodes.");
  }
  Node node = TRY(shape_node(asked, demand, count, machine_memory));
  partition.defaults.memory_per_cpu = std::max<MiB>(node.memory / node.cpus, 1);

  Cluster cluster{.name = "rehearsal"};
  cluster.settings.defaults = partition.defaults;
  for (std::string& name : name_nodes(asked, count, node.gpus.empty() ? "node" : "gpu", naming)) {
    node.name = std::move(name);
    partition.nodes.push_back(static_cast<int>(cluster.nodes.size()));
    cluster.nodes.push_back(node);
  }
  cluster.partitions.push_back(std::move(partition));
  return cluster;
}

}  // namespace stoker
