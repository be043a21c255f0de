#include "sched/placement.h"

#include "base/arithmetic.h"

namespace stoker {
namespace {

// A node with room for the least load, and the most that it could carry. The two maxima hold
// together, because CPUs and memory follow whichever of tasks and GPUs needs more, not their sum.
struct Offer {
  int node = 0;
  Room free;
  Load most;
};

bool fits(const Demand& demand, Load load, const NodeInventory& node, const Room& free) {
  const Need need = need_of(demand, load, node);
  if (demand.tasks_per_socket > 0 && need.tasks > times(demand.tasks_per_socket, node.sockets)) return false;
  if (demand.shards > 0 && !node.gpu_for_shards(free, demand.gpu_type, demand.shards)) return false;
  // A job that has the node to itself does without the GPUs that are withheld, unless it asked for them.
  const std::int64_t gpus = std::max<std::int64_t>(load.gpus, times(load.tasks, demand.gpus_per_task));
  return need.cpus <= std::min<std::int64_t>(free.cpus, demand.max_cpus) && need.memory <= free.memory &&
         gpus <= node.gpus_of_type(free, demand.gpu_type);
}

// The largest n from `low` to `high` that passes; `low` is known to.
template <class Test>
int largest(int low, int high, Test passes) {
  while (low < high) {
    const int middle = high - (high - low) / 2;
    if (passes(middle)) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return low;
}

std::optional<Offer> make_offer(const Demand& demand, int position, const NodeInventory& node,
                                const Room& free) {
  const Load least = least_load(demand);
  if (!fits(demand, least, node, free)) return std::nullopt;
  Offer offer{position, free, least};
  if (demand.tasks_per_node == 0) {
    offer.most.tasks = largest(least.tasks, demand.tasks, [&](int tasks) {
      return fits(demand, {tasks, least.gpus}, node, free);
    });
  }
  if (demand.gpus_per_node == 0) {
    offer.most.gpus = largest(least.gpus, demand.gpus, [&](int gpus) {
      return fits(demand, {least.tasks, gpus}, node, free);
    });
  }
  return offer;
}

// Takes offers in the order given: first for the quotas, then until the totals are covered.
std::optional<std::vector<Offer>> pick(const Demand& demand, const NodeChoice& choice,
                                       const std::vector<Offer>& offers) {
  std::vector<Offer> picked;
  std::vector<bool> is_picked(offers.size());
  std::int64_t tasks = 0;
  std::int64_t gpus = 0;
  const auto take = [&](std::size_t i) {
    is_picked[i] = true;
    picked.push_back(offers[i]);
    tasks += offers[i].most.tasks;
    gpus += offers[i].most.gpus;
  };
  for (const NodeChoice::Quota& quota : choice.quotas) {
    const auto counts = [&](const Offer& offer) {
      return std::ranges::binary_search(quota.nodes, offer.node);
    };
    auto missing = quota.count - std::ranges::count_if(picked, counts);
    for (std::size_t i = 0; i < offers.size() && missing > 0; ++i) {
      if (is_picked[i] || !counts(offers[i])) continue;
      take(i);
      --missing;
    }
    if (missing > 0) return std::nullopt;
  }
  const auto covered = [&] {
    return std::ssize(picked) >= demand.min_nodes && tasks >= demand.tasks && gpus >= demand.gpus;
  };
  for (std::size_t i = 0;
       i < offers.size() && std::ssize(picked) < demand.max_nodes && (demand.widest || !covered()); ++i) {
    if (!is_picked[i]) take(i);
  }
  if (!covered() || std::ssize(picked) > demand.max_nodes) return std::nullopt;
  return picked;
}

// Raises one part of each load toward its limit, in the order given, until the total is reached.
void share_out(int total, int Load::*part, bool evenly, std::span<const std::size_t> order,
               const std::vector<Load>& limits, std::vector<Load>& loads) {
  std::int64_t left = total;
  for (const Load& load : loads) left -= load.*part;
  for (std::int64_t before = left + 1; left > 0 && left < before;) {
    before = left;
    for (const std::size_t i : order) {
      const int more =
          clamp_to_int(std::min<std::int64_t>({limits[i].*part - loads[i].*part, left, evenly ? 1 : left}));
      loads[i].*part += more;
      left -= more;
    }
  }
}

std::vector<Load> plan_loads(const Demand& demand, const NodeChoice& choice,
                             const std::vector<Offer>& picked) {
  std::vector<Load> loads(picked.size(), least_load(demand));
  std::vector<Load> limits;
  std::vector<std::size_t> order;
  for (const Offer& offer : picked) {
    order.push_back(limits.size());
    limits.push_back(offer.most);
  }
  share_out(demand.gpus, &Load::gpus, false, order, limits, loads);

  // Tasks go first to the CPUs that the job gets anyway, then to the nodes that it asked for.
  std::vector<Load> paid_for = limits;
  for (std::size_t i = 0; i < loads.size() && !demand.exclusive && !demand.overcommit; ++i) {
    paid_for[i].tasks =
        std::clamp(clamp_to_int(times(loads[i].gpus, demand.cpus_per_gpu)), loads[i].tasks, limits[i].tasks);
  }
  share_out(demand.tasks, &Load::tasks, true, order, paid_for, loads);
  if (!choice.quotas.empty()) {
    std::ranges::stable_partition(order, [&](std::size_t i) {
      return std::ranges::binary_search(choice.quotas.front().nodes, picked[i].node);
    });
  }
  share_out(demand.tasks, &Load::tasks, false, order, limits, loads);
  return loads;
}

Claim make_claim(const Demand& demand, Load load, const Offer& offer, const NodeInventory& node) {
  const Need need = need_of(demand, load, node);
  Claim claim{offer.node,
              clamp_to_int(need.tasks),
              need.memory,
              {need.cpus, node.shares_out_memory ? need.memory : 0}};
  if (demand.shards > 0)
    claim.room.add_shards(*node.gpu_for_shards(offer.free, demand.gpu_type, demand.shards), demand.shards);
  const auto unshared = node.unshared_gpus(offer.free);
  int gpus = demand.exclusive ? kNoLimit : clamp_to_int(need.gpus);
  for (std::size_t type = 0; type < node.gpu_types.size(); ++type) {
    if (!demand.exclusive && !demand.gpu_type.empty() && node.gpu_types[type] != demand.gpu_type) continue;
    claim.room.gpus[type] = std::clamp(unshared[type], 0, gpus);
    gpus -= claim.room.gpus[type];
  }
  return claim;
}

std::vector<Offer> gather_offers(const Demand& demand, const NodeChoice& choice,
                                 std::span<const NodeInventory> nodes, const FreeRoom& free) {
  const auto is_best_possible = [&](Load most) {
    return (demand.tasks_per_node > 0 || most.tasks >= demand.tasks) &&
           (demand.gpus_per_node > 0 || most.gpus >= demand.gpus);
  };
  std::vector<Offer> offers;
  int best_possible = 0;
  int last_node = -2;
  Room last_room;
  std::optional<Offer> offer;
  for (const int node : choice.nodes) {
    const Room& room = free(node);
    if (node != std::exchange(last_node, node) + 1 || !nodes[node].is_twin || room != last_room) {
      offer = make_offer(demand, node, nodes[node], room);
      last_room = room;
    }
    if (!offer) continue;
    offers.push_back(*offer);
    offers.back().node = node;
    // No later node would be preferred to these.
    if (is_best_possible(offer->most) && ++best_possible == demand.max_nodes && choice.quotas.empty()) break;
  }
  return offers;
}

std::optional<Placement> place_among(const Demand& demand, const NodeChoice& choice,
                                     std::span<const NodeInventory> nodes, const FreeRoom& free) {
  std::vector<Offer> offers = gather_offers(demand, choice, nodes, free);
  if (std::ssize(offers) < demand.min_nodes) return std::nullopt;

  std::ranges::stable_sort(offers, std::greater{}, [](const Offer& offer) {
    return std::pair{offer.most.gpus, offer.most.tasks};
  });
  auto picked = pick(demand, choice, offers);
  if (!picked && demand.gpus > 0) {
    std::ranges::stable_sort(offers, std::greater{}, [](const Offer& offer) { return offer.most.tasks; });
    picked = pick(demand, choice, offers);
  }
  if (!picked) return std::nullopt;

  std::ranges::sort(*picked, {}, &Offer::node);
  const std::vector<Load> loads = plan_loads(demand, choice, *picked);
  Placement placement;
  for (std::size_t i = 0; i < loads.size(); ++i) {
    placement.push_back(make_claim(demand, loads[i], (*picked)[i], nodes[(*picked)[i].node]));
  }
  return placement;
}

}  // namespace

std::optional<Placement> place(const Want& want, std::span<const NodeInventory> nodes, const FreeRoom& free) {
  for (const NodeChoice& choice : want.choices) {
    if (auto placement = place_among(want.demand, choice, nodes, free)) return placement;
  }
  return std::nullopt;
}

bool has_least_room(const Demand& demand, const NodeInventory& node, const Room& free) {
  return fits(demand, least_load(demand), node, free);
}

int fewest_nodes(const Want& want, std::span<const NodeInventory> nodes) {
  const Demand& demand = want.demand;
  Load most = least_load(demand);
  for (const NodeChoice& choice : want.choices) {
    int last_node = -2;
    for (const int node : choice.nodes) {
      if (node == std::exchange(last_node, node) + 1 && nodes[node].is_twin) continue;
      if (const auto offer = make_offer(demand, node, nodes[node], nodes[node].total))
        most = {std::max(most.tasks, offer->most.tasks), std::max(most.gpus, offer->most.gpus)};
    }
  }
  const auto to_cover = [](int total, int each) {
    return total > 0 && each > 0 ? (total - 1) / each + 1 : 0;
  };
  return std::max({demand.min_nodes, to_cover(demand.tasks, most.tasks), to_cover(demand.gpus, most.gpus)});
}

std::optional<Placement> place_on_idle(const Want& want, std::span<const NodeInventory> nodes) {
  return place(want, nodes, [&](int node) { return nodes[node].total; });
}

}  // namespace stoker
