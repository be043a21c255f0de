#pragma once

#include <map>
#include <memory>
#include <set>
#include <unordered_map>

#include "sched/preemption.h"
#include "sched/reservations.h"

namespace stoker {

// What a node has free now, and what running jobs will give back when their limits are up.
struct NodeOutlook {
  Room free;
  std::map<Time, Room> returns;
  bool drained = false;

  Room usable() const { return drained ? Room{} : free; }
  bool operator==(const NodeOutlook&) const = default;
};

// When a job without a limit is assumed to end, as in Slurm.
inline constexpr std::chrono::days kPlanningHorizon{365};

inline Time planned_end(Time start, Minutes limit) {
  return start + std::min<Minutes>(limit, kPlanningHorizon);
}

// The future, as running jobs' limits, reservations and waiting jobs' slots shape it. Made for one pass and
// thrown away.
class Timeline {
  // Each amount holds until the next one's time. It is below zero where a slot counts on preempting.
  using Profile = std::vector<std::pair<Time, Room>>;

 public:
  struct Slot {
    Time start;
    Placement placement;
  };

  // The room that there is for one job, if it has the tenants in `gone` preempted as soon as it may. It must
  // not be used after a slot has been taken.
  class View {
   public:
    View(Timeline& timeline, const Want& want, Tenants gone = {});

    // What stays free from `start` until the job would end.
    // Good until the next call.
    const Room& least_free(int node, Time start);
    std::optional<Placement> place_at(Time start);

   private:
    friend Timeline;

    const Profile& profile(int node);
    const Profile& own_profile(int node);
    // Those from `earliest` on at which something changes, and enough nodes have room for long enough.
    std::vector<Time> promising_moments(Time earliest);
    Profile profile_among_holds(int node);
    Room left_by_holds(int node, Time time, const Room& free, const std::map<const Hold*, Room>& used) const;

    Timeline& timeline_;
    const Want& want_;
    const Hold* own_;
    Tenants gone_;
    std::unordered_map<int, Profile> profiles_;  // where reservations or preemption make them the job's own
    std::pair<const Profile*, Time> last_asked_;
    Room last_answer_;
  };

  Timeline(std::span<const NodeInventory> nodes, std::span<const NodeOutlook> outlook, Time now,
           std::span<const Hold> holds = {});

  // Counts a running job against its reservation.
  void add_guest(const Tenant& tenant);

  // The first moment at which the jobs that are being ended count as gone.
  Time soon() const { return now_ + 1ms; }
  // Keeps the slot from later callers.
  void take(const Want& want, const Slot& slot);
  // Finds the earliest slot and takes it.
  std::optional<Slot> reserve(const Want& want, Tenants gone = {});
  // Whether `reserve` has found no slot for it at any time.
  bool is_hopeless(const Want& want) const {
    const auto last = last_reserved_.find(&want);
    return last != last_reserved_.end() && last->second == Time::max();
  }

 private:
  using Changes = std::map<Time, Room>;

  const std::shared_ptr<const Profile>& profile(int node);
  std::shared_ptr<const Profile> make_profile(int node);
  const Hold* hold_named(const std::string& name) const;

  std::span<const NodeInventory> nodes_;
  std::span<const NodeOutlook> outlook_;
  Time now_;
  std::span<const Hold> holds_;
  // Of what is free. Neighbours that run the same jobs share one, so it is worked out and judged once.
  std::vector<std::shared_ptr<const Profile>> profiles_;
  std::pair<int, std::shared_ptr<const Profile>> last_made_;  // from that node's outlook
  std::map<std::pair<const Hold*, int>, Changes> guests_;     // of what a reservation's jobs use of a node
  std::unordered_map<const Want*, Time> last_reserved_;
};

}  // namespace stoker
