#include "sched/bookings.h"

#include <cassert>

#include "sched/candidates.h"

namespace stoker {
namespace {

// A withheld GPU is planned with as one that is shared, full, and never given back.
constexpr int kEveryShard = 1 << 28;

std::vector<int> positions_of(const std::vector<bool>& flags, bool wanted) {
  std::vector<int> positions;
  for (int i = 0; i < std::ssize(flags); ++i) {
    if (flags[i] == wanted) positions.push_back(i);
  }
  return positions;
}

}  // namespace

Bookings::Bookings(const Cluster& cluster) : cluster_(cluster), inventory_(take_inventory(cluster)) {
  for (std::size_t i = 0; i < cluster.nodes.size(); ++i) {
    const Node& node = cluster.nodes[i];
    if (!node.is_virtual) real_node_ = static_cast<int>(i);
    outlook_.push_back({.free = inventory_[i].total, .drained = !node.down_reason.empty()});
    busy_.push_back({std::vector<bool>(node.cpus), std::vector<bool>(node.gpus.size())});
  }
}

std::optional<int> Bookings::find_node(std::string_view name) const { return node_position(cluster_, name); }

NodeStatus Bookings::status(int node) const {
  const Busy& busy = busy_[node];
  NodeStatus status{static_cast<int>(std::ranges::count(busy.cpus, true)), busy.memory,
                    positions_of(busy.gpus, true)};
  status.shards = busy.shared.shards;
  if (!status.shards.empty()) status.shards.resize(busy.gpus.size());
  status.withheld = busy.withheld;
  return status;
}

void Bookings::withhold(int node, std::vector<WithheldGpu> gpus) {
  busy_[node].withheld = std::move(gpus);
  block_withheld(node);
}

// One that a job holds whole is off the outlook already.
void Bookings::block_withheld(int node) {
  Busy& busy = busy_[node];
  outlook_[node].free += std::exchange(busy.blocked, {});
  for (const WithheldGpu& gpu : busy.withheld) {
    if (gpu.position >= 0 && !busy.gpus[gpu.position]) busy.blocked.add_shards(gpu.position, kEveryShard);
  }
  outlook_[node].free -= busy.blocked;
}

std::vector<WithheldGpu> Bookings::withheld_from(const Want& want) const {
  const Demand& demand = want.demand;
  const bool wants_gpus =
      demand.gpus > 0 || demand.gpus_per_node > 0 || demand.gpus_per_task > 0 || demand.shards > 0;
  if (!real_node_ || !wants_gpus || !contains(want.choices.back().nodes, *real_node_)) return {};
  std::vector<WithheldGpu> gpus = withheld(*real_node_);
  std::erase_if(gpus, [&](const WithheldGpu& gpu) {
    return gpu.position < 0 || (!demand.gpu_type.empty() && gpu.type != demand.gpu_type);
  });
  return gpus;
}

Room Bookings::in_service(int node) const {
  if (outlook_[node].drained) return {};
  Room room = inventory_[node].total;
  for (const WithheldGpu& gpu : withheld(node)) {
    if (gpu.position >= 0) room.add_shards(gpu.position, -kEveryShard);
  }
  return room;
}

bool Bookings::is_vacant(int node, int gpu) const {
  const Busy& busy = busy_[node];
  return !busy.gpus[gpu] && busy.shared.shards_of(gpu) == 0 && busy.blocked.shards_of(gpu) == 0;
}

// The plan knows which GPUs are shared, but of the rest only how many are free.
std::optional<HeldGpu> Bookings::choose_shared(const Claim& claim) const {
  if (claim.room.shards.empty()) return std::nullopt;
  const std::vector<int>& kinds = inventory_[claim.node].kinds;
  const int planned = static_cast<int>(claim.room.shards.size()) - 1;
  int gpu = planned;
  if (busy_[claim.node].shared.shards_of(planned) == 0) {
    for (gpu = 0; kinds.at(gpu) != kinds[planned] || !is_vacant(claim.node, gpu);) ++gpu;
  }
  return HeldGpu{gpu, cluster_.nodes[claim.node].gpus[gpu], claim.room.shards.back()};
}

std::vector<int> Bookings::choose_cpus(int node, std::int64_t count, const std::vector<HeldGpu>& gpus) const {
  const std::vector<int>& kernel_cpus = cluster_.nodes[node].kernel_cpus;
  std::vector<int> cpus = positions_of(busy_[node].cpus, false);
  if (!kernel_cpus.empty() && !gpus.empty()) {
    std::ranges::stable_partition(cpus, [&](int cpu) {
      return std::ranges::any_of(
          gpus, [&](const HeldGpu& held) { return contains(held.gpu.near_cpus, kernel_cpus[cpu]); });
    });
  }
  assert(count <= std::ssize(cpus));
  cpus.resize(count);
  std::ranges::sort(cpus);
  return cpus;
}

Allocation Bookings::choose(const Placement& placement) const {
  Allocation allocation;
  for (const Claim& claim : placement) {
    const Node& node = cluster_.nodes[claim.node];
    NodeShare share{
        .node = node.name, .is_virtual = node.is_virtual, .tasks = claim.tasks, .memory = claim.memory};
    auto wanted = claim.room.gpus;
    for (int gpu = 0; gpu < std::ssize(node.gpus); ++gpu) {
      if (!node.gpus[gpu].is_virtual) share.real_gpu_variables |= node.gpus[gpu].variables;
      if (is_vacant(claim.node, gpu) && wanted.at(inventory_[claim.node].kinds[gpu])-- > 0)
        share.gpus.push_back({gpu, node.gpus[gpu]});
    }
    if (auto shared = choose_shared(claim)) share.gpus.push_back(*std::move(shared));
    share.cpus = choose_cpus(claim.node, claim.room.cpus, share.gpus);
    if (!node.kernel_cpus.empty()) {
      for (const int cpu : share.cpus) share.kernel_cpus.push_back(node.kernel_cpus[cpu]);
    }
    allocation.push_back(std::move(share));
  }
  return allocation;
}

std::optional<int> Bookings::node_of(const NodeShare& share) const {
  if (!share.is_virtual) return real_node_;
  const auto node = find_node(share.node);
  return node == real_node_ ? std::nullopt : node;
}

std::optional<int> Bookings::gpu_of(int node, const HeldGpu& held) const {
  const std::vector<Gpu>& gpus = cluster_.nodes[node].gpus;
  // The partitions of one card have its UUID, and differ in their index.
  const auto is_it = [&](int position, bool by_index_too) {
    return position < std::ssize(gpus) && !busy_[node].gpus[position] &&
           (held.shards > 0 || busy_[node].shared.shards_of(position) == 0) &&
           gpus[position].uuid == held.gpu.uuid &&
           (!by_index_too || gpus[position].visible_index == held.gpu.visible_index);
  };
  if (is_it(held.position, true)) return held.position;
  for (const bool by_index_too : {true, false}) {
    for (int position = 0; position < std::ssize(gpus); ++position) {
      if (is_it(position, by_index_too)) return position;
    }
  }
  return std::nullopt;
}

void Bookings::book(JobId job, const Allocation& allocation, Time end) {
  Booking& booking = bookings_[job];
  assert(booking.parts.empty());
  booking.end = end;
  for (const NodeShare& share : allocation) {
    const auto node = node_of(share);
    if (!node) continue;
    Busy& busy = busy_[*node];
    Part part{.node = *node, .memory = share.memory};
    for (const int cpu : share.cpus) {
      if (cpu >= std::ssize(busy.cpus) || busy.cpus[cpu]) continue;
      busy.cpus[cpu] = true;
      part.cpus.push_back(cpu);
    }
    for (const HeldGpu& held : share.gpus) {
      const auto gpu = gpu_of(*node, held);
      if (!gpu) continue;
      if (held.shards > 0) {
        busy.shared.add_shards(*gpu, held.shards);
        part.room.add_shards(*gpu, held.shards);
        continue;
      }
      busy.gpus[*gpu] = true;
      part.gpus.push_back(*gpu);
      ++part.room.gpus.at(inventory_[*node].kinds[*gpu]);
    }
    busy.memory += part.memory;
    part.room.cpus = std::ssize(part.cpus);
    part.room.memory = inventory_[*node].shares_out_memory ? part.memory : 0;
    outlook_[*node].free -= part.room;
    outlook_[*node].returns[end] += part.room;
    block_withheld(*node);
    booking.parts.push_back(std::move(part));
  }
}

std::vector<std::pair<int, Room>> Bookings::rooms_of(JobId job) const {
  std::vector<std::pair<int, Room>> rooms;
  for (const Part& part : bookings_.at(job).parts) rooms.emplace_back(part.node, part.room);
  return rooms;
}

void Bookings::release(JobId job) {
  const auto booking = bookings_.extract(job);
  if (!booking) return;
  for (const Part& part : booking.mapped().parts) {
    Busy& busy = busy_[part.node];
    for (const int cpu : part.cpus) busy.cpus[cpu] = false;
    for (const int gpu : part.gpus) busy.gpus[gpu] = false;
    busy.memory -= part.memory;
    busy.shared -= Room{.shards = part.room.shards};
    block_withheld(part.node);
    NodeOutlook& outlook = outlook_[part.node];
    outlook.free += part.room;
    const Time end = booking.mapped().end;
    if ((outlook.returns[end] -= part.room) == Room{}) outlook.returns.erase(end);
  }
}

}  // namespace stoker
