#include "sched/reservations.h"

#include <ctime>
#include <numeric>

#include "base/arithmetic.h"
#include "sched/candidates.h"
#include "slurm/hostlist.h"
#include "slurm/refusals.h"

namespace stoker {
namespace {

using Share = Reservation::Share;

// Of one that repeats. A job that is longer than these meets the first of them anyway.
constexpr std::size_t kTurnsPlanned = 32;

std::vector<Hold::Turn> turns_of(const Reservation& reservation) {
  std::vector<Hold::Turn> turns;
  for (std::optional turn = reservation; turn; turn = next_turn(*std::move(turn))) {
    const bool is_last = turns.size() == kTurnsPlanned;
    turns.push_back({turn->start, is_last ? Time::max() : turn->end});
    if (is_last) break;
  }
  return turns;
}

// GPUs are of no use without CPUs, nor those without memory, so each brings its share of the next.
Hold::Part part_of(const Reservation& reservation, const Share& share, const NodeInventory& node) {
  if (reservation.is_of_whole_nodes()) return {node.total, node.total};
  Hold::Part part{.most = node.total};
  for (auto [type, count] : share.gpus) {
    for (std::size_t kind = 0; kind < node.gpu_types.size(); ++kind) {
      if (node.gpu_types[kind] != type) continue;
      const auto more = std::min<std::int64_t>(count, node.total.gpus.at(kind) - part.kept.gpus.at(kind));
      part.kept.gpus.at(kind) += static_cast<int>(more);
      count -= more;
    }
  }
  const std::int64_t threads = node.threads_per_core;
  const std::int64_t cores = reservation.cores > 0
                                 ? share.cores
                                 : node.total.cpus / threads * node.gpus_of_type(part.kept, "") /
                                       std::max(node.gpus_of_type(node.total, ""), 1);
  part.kept.cpus = std::min(cores * threads, node.total.cpus);
  if (node.shares_out_memory) part.kept.memory = times(node.total.memory, part.kept.cpus) / node.total.cpus;
  if (reservation.cores > 0) part.most.cpus = part.kept.cpus;
  if (reservation.gpus.count > 0) part.most.gpus = part.kept.gpus;
  return part;
}

bool is_within(const Room& room, Room bound) {
  bound.lower_to(room);
  return bound == room;
}

bool shares_freely(const Reservation& reservation) {
  return reservation.has(kMaintenance) || reservation.has(kOverlap);
}

// The least that other reservations leave of the node in any of these turns.
Room left_by(std::span<const Hold> others, std::span<const Hold::Turn> turns, int node, const Room& total) {
  std::vector<const Hold*> there;
  std::vector<Time> moments;
  for (const Hold& other : others) {
    if (!other.parts.contains(node)) continue;
    there.push_back(&other);
    for (const Hold::Turn& own : turns) {
      for (const Hold::Turn& turn : other.turns) {
        if (turn.start < own.end && own.start < turn.end) moments.push_back(std::max(own.start, turn.start));
      }
    }
  }
  Room least = total;
  for (const Time moment : moments) {
    Room left = total;
    for (const Hold* other : there) {
      if (other->turn_at(moment) != nullptr) left -= other->parts.at(node).kept;
    }
    least.lower_to(left);
  }
  return least;
}

// Where two repeat, the turn that stands for all later ones would clash with everything.
Hold without_endless_turn(Hold hold) {
  if (hold.turns.back().end == Time::max()) hold.turns.pop_back();
  return hold;
}

Result<std::vector<int>> nodes_to_choose_from(const Reservation& reservation, const Cluster& cluster) {
  std::vector<int> nodes;
  for (const std::string& name : reservation.nodes) {
    const auto node = node_position(cluster, name);
    if (!node)
      return fail("Invalid node name specified")
          .advise("There is no node \"{}\"; sinfo -N lists them.", name);
    nodes.push_back(*node);
  }
  std::ranges::sort(nodes);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  if (!nodes.empty()) return nodes;

  const auto partition = std::ranges::find(cluster.partitions, reservation.partition, &Partition::name);
  if (partition != cluster.partitions.end()) return partition->nodes;
  if (!reservation.partition.empty() || !reservation.has(kAllNodes)) {
    return fail("Invalid partition name specified")
        .advise("Give Nodes, or a PartitionName that sinfo lists.");
  }
  nodes.resize(cluster.nodes.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  return nodes;
}

// The `rank`th of `count` even shares, if `left` has room for it.
std::optional<Share> share_of(const Reservation& reservation, int rank, int count, const NodeInventory& node,
                              const Room& left) {
  const auto portion = [&](std::int64_t total) { return total / count + (rank < total % count ? 1 : 0); };
  Share share{.cores = clamp_to_int(portion(reservation.cores))};
  std::int64_t gpus = portion(reservation.gpus.count);
  for (std::size_t type = 0; type < node.gpu_types.size(); ++type) {
    if (!reservation.gpus.name.empty() && node.gpu_types[type] != reservation.gpus.name) continue;
    const std::int64_t taken = std::min<std::int64_t>(gpus, left.gpus.at(type));
    if (taken <= 0) continue;
    share.gpus.push_back({node.gpu_types[type], taken});
    gpus -= taken;
  }
  const Room kept = part_of(reservation, share, node).kept;
  if (gpus > 0 || times(share.cores, node.threads_per_core) > node.total.cpus || !is_within(kept, left))
    return std::nullopt;
  if (!reservation.is_of_whole_nodes()) share.cores = static_cast<int>(kept.cpus / node.threads_per_core);
  return share;
}

// On the fewest of `nodes` from `least` to `most`; `left` is beside them.
std::optional<std::vector<Share>> spread(const Reservation& reservation, const Cluster& cluster,
                                         std::span<const NodeInventory> inventory, std::span<const int> nodes,
                                         std::span<const Room> left, std::pair<int, int> counts) {
  for (int count = counts.first; count <= counts.second; ++count) {
    std::vector<Share> shares;
    for (std::size_t i = 0; i < nodes.size() && std::ssize(shares) < count; ++i) {
      auto share =
          share_of(reservation, static_cast<int>(shares.size()), count, inventory[nodes[i]], left[i]);
      if (!share) continue;
      share->node = cluster.nodes[nodes[i]].name;
      shares.push_back(*std::move(share));
    }
    if (std::ssize(shares) < count) continue;
    std::ranges::sort(shares, natural_less, &Share::node);
    return shares;
  }
  return std::nullopt;
}

}  // namespace

const Hold::Turn* Hold::turn_at(Time time) const { return turn_within(time, time + 1ms); }

const Hold::Turn* Hold::turn_within(Time from, Time to) const {
  const auto turn = std::ranges::upper_bound(turns, from, {}, &Turn::end);
  return turn != turns.end() && turn->start < to ? &*turn : nullptr;
}

Hold hold_of(const Reservation& reservation, const Cluster& cluster,
             std::span<const NodeInventory> inventory) {
  Hold hold{reservation.name, reservation.has(kMaintenance), turns_of(reservation)};
  for (const Share& share : reservation.shares) {
    if (const auto node = node_position(cluster, share.node))
      hold.parts[*node] = part_of(reservation, share, inventory[*node]);
  }
  return hold;
}

Room in_whole_gpus(const Room& used, const NodeInventory& node) {
  Room whole{used.cpus, used.memory, used.gpus};
  for (int gpu = 0; gpu < std::ssize(used.shards); ++gpu)
    whole.gpus.at(node.kinds[gpu]) += used.shards[gpu] > 0 ? 1 : 0;
  return whole;
}

const Reservation* find_reservation(const Cluster& cluster, std::string_view name) {
  const auto found = std::ranges::find(cluster.reservations, name, &Reservation::name);
  return found == cluster.reservations.end() ? nullptr : &*found;
}

std::optional<Reservation> next_turn(Reservation reservation) {
  if (!reservation.has(kDaily) && !reservation.has(kWeekly)) return std::nullopt;
  const std::time_t start = std::chrono::floor<Seconds>(reservation.start).time_since_epoch().count();
  std::tm local{};
  localtime_r(&start, &local);
  local.tm_mday += reservation.has(kDaily) ? 1 : 7;
  local.tm_isdst = -1;
  const Seconds step{std::mktime(&local) - start};
  // A day may have 23 hours.
  reservation.start = std::max<Time>(reservation.start + step, reservation.end);
  reservation.end += step;
  return reservation;
}

Result<> check_guest(const Reservation& reservation, uid_t user, const std::string& account) {
  const auto refuse = [&](std::string_view kind, const Strings& names, bool are_barred) {
    return fail("Access denied to requested reservation")
        .advise("Reservation {} is {}for {} {}.", reservation.name, are_barred ? "not " : "", kind,
                join(names, ", "));
  };
  if (!reservation.users.empty() && contains(reservation.uids, user) == reservation.bars_users)
    return refuse("the users", reservation.users, reservation.bars_users);
  if (!reservation.accounts.empty() &&
      contains(reservation.accounts, lower(account)) == reservation.bars_accounts)
    return refuse("the accounts", reservation.accounts, reservation.bars_accounts);
  return {};
}

Result<> confine_to(const Reservation& reservation, const Cluster& cluster,
                    std::span<const NodeInventory> inventory, Want& want) {
  std::map<int, Room> most;
  for (const Share& share : reservation.shares) {
    if (const auto node = node_position(cluster, share.node))
      most[*node] = part_of(reservation, share, inventory[*node]).most;
  }
  want.reservation = reservation.name;
  for (NodeChoice& choice : want.choices)
    std::erase_if(choice.nodes, [&](int node) { return !most.contains(node); });
  if (place(want, inventory, [&](int node) { return most.at(node); })) return {};

  Strings sizes;
  if (reservation.gpus.count > 0) sizes.push_back(counted(reservation.gpus.count, "GPU"));
  if (reservation.cores > 0) sizes.push_back(counted(reservation.cores, "core"));
  Strings nodes;
  for (const Share& share : reservation.shares) nodes.push_back(share.node);
  return fail("In partition {} it does not fit reservation {}, which has {} of {}.",
              cluster.partitions[want.partition].name, reservation.name,
              sizes.empty() ? "all" : join(sizes, " and "), fold_hostlist(nodes));
}

Result<std::vector<Share>> allot(const Reservation& reservation, const Cluster& cluster,
                                 std::span<const NodeInventory> inventory, const FreeRoom& in_use) {
  std::vector<int> nodes = TRY(nodes_to_choose_from(reservation, cluster));
  const int available = static_cast<int>(nodes.size());
  const int pieces = reservation.is_of_whole_nodes()
                         ? kNoLimit
                         : clamp_to_int(std::max<std::int64_t>(reservation.cores, reservation.gpus.count));
  const bool takes_all =
      reservation.has(kNamedNodes) || reservation.has(kAllNodes) || reservation.is_of_whole_nodes();
  const int count = reservation.node_count > 0 ? reservation.node_count : takes_all ? available : 0;
  const std::pair counts{std::max(count, 1), std::min({count > 0 ? count : kNoLimit, available, pieces})};
  // One that is changed stays where it is, if it can.
  if (const Reservation* old = find_reservation(cluster, reservation.name)) {
    std::ranges::stable_partition(
        nodes, [&](int node) { return contains(old->shares, cluster.nodes[node].name, &Share::node); });
  }

  std::vector<Room> left;
  for (const int node : nodes) left.push_back(inventory[node].total);
  const auto try_it = [&] { return spread(reservation, cluster, inventory, nodes, left, counts); };
  if (!try_it()) {
    return no_such_nodes().advise(
        "Even idle, those nodes cannot each give an even share of that. `sinfo -N -o \"%N %c %G\"` "
        "lists what they have.");
  }

  std::vector<Hold> others;
  const Hold own = without_endless_turn({.turns = turns_of(reservation)});
  Strings clashing;
  for (const Reservation& other : cluster.reservations) {
    if (other.name == reservation.name || shares_freely(reservation) || shares_freely(other)) continue;
    Hold hold = without_endless_turn(hold_of(other, cluster, inventory));
    const auto meets = [&](const Hold::Turn& turn) { return hold.turn_within(turn.start, turn.end); };
    if (std::ranges::none_of(own.turns, meets) ||
        std::ranges::none_of(nodes, [&](int node) { return hold.parts.contains(node); }))
      continue;
    clashing.push_back(other.name);
    others.push_back(std::move(hold));
  }
  for (std::size_t i = 0; i < nodes.size(); ++i) left[i] = left_by(others, own.turns, nodes[i], left[i]);
  const auto beside_jobs = try_it();
  if (!beside_jobs) {
    return fail("{}", reservation.has(kNamedNodes) ? "Requested reservation overlaps with another reservation"
                                                   : "Requested nodes are busy")
        .advise("Choose another time than that of {}, or add Flags=OVERLAP.", join(clashing, ", "));
  }

  for (std::size_t i = 0; i < nodes.size(); ++i)
    left[i] -= in_whole_gpus(in_use(nodes[i]), inventory[nodes[i]]);
  if (auto shares = try_it()) return *std::move(shares);
  if (reservation.has(kIgnoreJobs)) return *beside_jobs;
  return fail("Requested nodes are busy")
      .advise("Running jobs may still be there when it begins. Begin later, or add Flags=IGNORE_JOBS.");
}

}  // namespace stoker
