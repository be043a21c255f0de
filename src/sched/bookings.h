#pragma once

#include "sched/timeline.h"

namespace stoker {

// Who holds which CPU, GPU and memory. Planning goes by counts; here the counts become particular CPUs and
// GPUs.
class Bookings {
 public:
  explicit Bookings(const Cluster& cluster);

  std::span<const NodeInventory> inventory() const { return inventory_; }
  std::span<const NodeOutlook> outlook() const { return outlook_; }
  std::optional<int> find_node(std::string_view name) const;
  std::optional<int> real_node() const { return real_node_; }
  // Without the drain fields.
  NodeStatus status(int node) const;

  // Picks free CPUs and GPUs for the placement; books nothing.
  Allocation choose(const Placement& placement) const;
  // A running job may predate a change of configuration or hardware. So the real node is found whatever
  // its name, GPUs are found by UUID, and what the cluster no longer has is skipped.
  void book(JobId job, const Allocation& allocation, Time end);
  void release(JobId job);
  // What a job has booked, by node.
  std::vector<std::pair<int, Room>> rooms_of(JobId job) const;
  void set_drained(int node, bool drained) { outlook_[node].drained = drained; }
  // In place of the node's earlier ones. Jobs that have them keep them.
  void withhold(int node, std::vector<WithheldGpu> gpus);
  const std::vector<WithheldGpu>& withheld(int node) const { return busy_[node].withheld; }
  // Those that such a job could otherwise have.
  std::vector<WithheldGpu> withheld_from(const Want& want) const;
  // What the node would offer if no job ran on it.
  Room in_service(int node) const;

 private:
  struct Busy {
    std::vector<bool> cpus;
    std::vector<bool> gpus;  // held whole
    MiB memory = 0;
    Room shared;  // only shards
    std::vector<WithheldGpu> withheld;
    Room blocked;  // what is taken off the outlook for them
  };
  struct Part {
    int node = 0;
    std::vector<int> cpus;
    std::vector<int> gpus;
    MiB memory = 0;
    Room room;
  };
  struct Booking {
    std::vector<Part> parts;
    Time end;
  };

  std::optional<int> node_of(const NodeShare& share) const;
  std::optional<int> gpu_of(int node, const HeldGpu& held) const;
  bool is_vacant(int node, int gpu) const;
  std::optional<HeldGpu> choose_shared(const Claim& claim) const;
  void block_withheld(int node);
  std::vector<int> choose_cpus(int node, std::int64_t count, const std::vector<HeldGpu>& gpus) const;

  const Cluster& cluster_;
  std::vector<NodeInventory> inventory_;
  std::vector<NodeOutlook> outlook_;
  std::vector<Busy> busy_;
  std::optional<int> real_node_;
  std::unordered_map<JobId, Booking> bookings_;
};

}  // namespace stoker
