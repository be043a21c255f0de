// Which nodes a demand goes on, and how much it takes of each.
#pragma once

#include <functional>

#include "sched/demand.h"

namespace stoker {

// Nodes to choose from, as positions in Cluster::nodes, the preferred ones first.
struct NodeChoice {
  // At least `count` of these must be among the chosen.
  struct Quota {
    std::vector<int> nodes;  // ascending
    int count = 0;

    auto operator<=>(const Quota&) const = default;
  };
  std::vector<int> nodes;
  std::vector<Quota> quotas;

  auto operator<=>(const NodeChoice&) const = default;
};

// One way for a job to run: in one partition, on the first choice of nodes that has room.
struct Want {
  int partition = 0;
  int tier = 1;
  Minutes time_limit = kUnlimitedTime;
  Demand demand;
  std::vector<NodeChoice> choices;
  std::string reservation;
  std::string preemption_qos;  // its QOS, where that decides who preempts whom

  auto operator<=>(const Want&) const = default;
};

struct Claim {
  int node = 0;
  int tasks = 0;
  MiB memory = 0;  // what the job is told; `room` has none where memory is not shared out
  Room room;
};
using Placement = std::vector<Claim>;  // by ascending node

using FreeRoom = std::function<Room(int node)>;

// Takes the fewest nodes and fills the first ones first, as Slurm does.
std::optional<Placement> place(const Want& want, std::span<const NodeInventory> nodes, const FreeRoom& free);
// The same with nothing else running.
std::optional<Placement> place_on_idle(const Want& want, std::span<const NodeInventory> nodes);

// Quick bounds: no placement has a node without such room, or fewer nodes.
bool has_least_room(const Demand& demand, const NodeInventory& node, const Room& free);
int fewest_nodes(const Want& want, std::span<const NodeInventory> nodes);

}  // namespace stoker
