// What a reservation keeps, when, and for whom.
#pragma once

#include <map>

#include "base/result.h"
#include "model/job_request.h"
#include "sched/placement.h"

namespace stoker {

// A reservation in the scheduler's terms.
struct Hold {
  struct Turn {
    Time start;
    Time end;
  };
  struct Part {
    Room kept;  // from other jobs
    Room most;  // that its own may have together; of what it does not name, the node's all
  };

  std::string name;
  bool is_maintenance = false;
  // In order. The last of one that repeats stands for all the later ones, and has no end.
  std::vector<Turn> turns;
  std::map<int, Part> parts;  // by node

  const Turn* turn_at(Time time) const;
  // The first that has any time in common with that span.
  const Turn* turn_within(Time from, Time to) const;
};

// Nodes that the cluster no longer has are left out.
Hold hold_of(const Reservation& reservation, const Cluster& cluster,
             std::span<const NodeInventory> inventory);

// A GPU of which any shard is used counts as used.
Room in_whole_gpus(const Room& used, const NodeInventory& node);

const Reservation* find_reservation(const Cluster& cluster, std::string_view name);

// The same time of day, on the next day or in the next week. Nothing for one that does not repeat.
std::optional<Reservation> next_turn(Reservation reservation);

Result<> check_guest(const Reservation& reservation, uid_t user, const std::string& account);

// Narrows `want` to the reservation's nodes. The error, if it is too large for them, is advice.
Result<> confine_to(const Reservation& reservation, const Cluster& cluster,
                    std::span<const NodeInventory> inventory, Want& want);

// Chooses the shares of a new or changed reservation, beside the cluster's others. `in_use` is what running
// jobs that are not its own may still hold of a node when it begins. Errors have Slurm's phrases.
Result<std::vector<Reservation::Share>> allot(const Reservation& reservation, const Cluster& cluster,
                                              std::span<const NodeInventory> inventory,
                                              const FreeRoom& in_use);

}  // namespace stoker
