#include "sched/misfit.h"

#include <set>

#include "base/arithmetic.h"
#include "model/sizes.h"
#include "slurm/quantities.h"

namespace stoker {
namespace {

// The nodes that the job could use, taken together.
struct Supply {
  std::int64_t nodes = 0;
  Need most;  // on any one of them
  Need total;
  Strings gpu_types;
  int roomiest = 0;
  int most_shards = 0;  // of one GPU
};

Supply survey(std::span<const NodeInventory> inventory, const Want& want) {
  std::set<int> nodes;
  for (const NodeChoice& choice : want.choices) nodes.insert(choice.nodes.begin(), choice.nodes.end());
  Supply supply{.nodes = std::ssize(nodes)};
  for (const int position : nodes) {
    const NodeInventory& node = inventory[position];
    const Need has{0, std::min<std::int64_t>(node.total.cpus, want.demand.max_cpus),
                   node.gpus_of_type(node.total, want.demand.gpu_type), node.total.memory};
    if (has.cpus > supply.most.cpus) supply.roomiest = position;
    for (const auto part : {&Need::cpus, &Need::gpus, &Need::memory}) {
      supply.most.*part = std::max(supply.most.*part, has.*part);
      supply.total.*part += has.*part;
    }
    for (std::size_t kind = 0; kind < node.gpu_types.size(); ++kind) {
      const std::string& type = node.gpu_types[kind];
      if (want.demand.gpu_type.empty() || type == want.demand.gpu_type)
        supply.most_shards = std::max(supply.most_shards, node.gpu_shards[kind]);
      if (!type.empty() && !contains(supply.gpu_types, type)) supply.gpu_types.push_back(type);
    }
  }
  return supply;
}

class Diagnosis {
 public:
  Diagnosis(const Cluster& cluster, std::span<const NodeInventory> inventory, const Want& want)
      : demand_(want.demand),
        supply_(survey(inventory, want)),
        is_one_machine_(!cluster.is_configured() && !cluster.nodes.front().is_virtual),
        place_(is_one_machine_ ? "this machine" : "partition " + cluster.partitions[want.partition].name) {
    // The load of the busiest node, when the job is spread as thinly as it allows.
    const std::int64_t width =
        std::max<std::int64_t>(demand_.min_nodes, std::min<std::int64_t>(demand_.max_nodes, supply_.nodes));
    const Load least = least_load(demand_);
    const Load spread{std::max(least.tasks, clamp_to_int(divide_up(demand_.tasks, width))),
                      std::max(least.gpus, clamp_to_int(divide_up(demand_.gpus, width)))};
    Demand shared = demand_;
    shared.exclusive = false;
    need_ = need_of(shared, spread, inventory[supply_.roomiest]);
    if (demand_.exclusive && demand_.memory_unit != MemoryUnit::Node)
      need_.memory = need_of(demand_, spread, inventory[supply_.roomiest]).memory;
    on_each_ = width > 1 ? " on a node" : "";
  }

  std::string conclude() const {
    Strings faults;
    if (demand_.min_nodes > supply_.nodes) {
      faults.push_back(
          fmt::format("It asks for {}, and {} {}.", counted(demand_.min_nodes, "node"), place_,
                      is_one_machine_ ? "is one" : fmt::format("has {} that it could use", supply_.nodes)));
    }
    if (need_.gpus > supply_.most.gpus) faults.push_back(gpu_fault());
    if (demand_.shards > supply_.most_shards) {
      faults.push_back(fault(
          fmt::format("{} of one {}", counted(demand_.shards, "shard"), trim(demand_.gpu_type + " GPU")),
          std::to_string(supply_.most_shards)));
    }
    if (need_.cpus > supply_.most.cpus)
      faults.push_back(fault(counted(need_.cpus, "CPU"), std::to_string(supply_.most.cpus)));
    if (need_.memory > supply_.most.memory && demand_.memory != 0 && !demand_.memory_is_default) {
      faults.push_back(fault(human_memory(need_.memory) + " of memory",
                             fmt::format("{} (--mem={})", human_memory(supply_.most.memory),
                                         format_memory(supply_.most.memory))));
    }
    if (faults.empty()) {
      faults.push_back(
          fmt::format("No set of nodes in {} has all of it together: they have {}, {} and {} in all.", place_,
                      counted(supply_.total.cpus, "CPU"), counted(supply_.total.gpus, "GPU"),
                      human_memory(supply_.total.memory)));
    }
    return join(faults, "\n");
  }

 private:
  std::string fault(std::string_view needed, std::string_view available) const {
    const std::string owner = is_one_machine_ ? place_ : "the largest node of " + place_;
    return fmt::format("It needs {}{}, and {} has {}.", needed, on_each_, owner, available);
  }

  std::string gpu_fault() const {
    const std::string needed =
        counted(need_.gpus, demand_.gpu_type.empty() ? "GPU" : demand_.gpu_type + " GPU");
    if (supply_.most.gpus > 0) return fault(needed, std::to_string(supply_.most.gpus));
    if (supply_.gpu_types.empty())
      return fmt::format("It needs {}{}, and {} has none.", needed, on_each_, place_);
    const auto meant = nearest(demand_.gpu_type, supply_.gpu_types);
    return fmt::format("It needs {}{}, and {} has only {}.{}", needed, on_each_, place_,
                       join(supply_.gpu_types, ", "),
                       meant && equal_ignoring_case(*meant, demand_.gpu_type) ? " Letter case matters." : "");
  }

  const Demand& demand_;
  Supply supply_;
  bool is_one_machine_;
  std::string place_;
  Need need_;
  std::string_view on_each_;
};

}  // namespace

std::string explain_misfit(const Cluster& cluster, std::span<const NodeInventory> inventory,
                           const Want& want) {
  return Diagnosis{cluster, inventory, want}.conclude();
}

}  // namespace stoker
