#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "sched/placement.h"

namespace stoker {

// What a node has free now, and what running jobs will give back when their limits are up.
struct NodeOutlook {
  Room free;
  std::map<Time, Room> returns;
  bool drained = false;

  Room usable() const { return drained ? Room{} : free; }
};

// When a job without a limit is assumed to end, as in Slurm.
inline constexpr std::chrono::days kPlanningHorizon{365};

inline Time planned_end(Time start, Minutes limit) {
  return start + std::min<Minutes>(limit, kPlanningHorizon);
}

// The future, as running jobs' limits and waiting jobs' reservations shape it. Made for one pass and thrown
// away.
class Timeline {
 public:
  struct Slot {
    Time start;
    Placement placement;
  };

  Timeline(std::span<const NodeInventory> nodes, std::span<const NodeOutlook> outlook, Time now)
      : nodes_(nodes), outlook_(outlook), now_(now) {}

  // Where the job could run from `start` to its limit without touching any reservation.
  std::optional<Placement> place_at(const Want& want, Time start);
  // Finds the earliest slot and keeps it from later callers.
  std::optional<Slot> reserve(const Want& want);

 private:
  using Changes = std::map<Time, Room>;

  Changes& changes(int node);
  Room least_free(int node, Time from, Time to);

  std::span<const NodeInventory> nodes_;
  std::span<const NodeOutlook> outlook_;
  Time now_;
  std::unordered_map<int, Changes> changes_;
  std::unordered_map<const Want*, Time> last_reserved_;
};

}  // namespace stoker
