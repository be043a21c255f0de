#pragma once

#include <memory>

#include "base/result.h"
#include "sched/accounts.h"
#include "sched/scheduler.h"

namespace stoker {

// A cluster with its scheduler. The engine has one for its own cluster, and one for each rehearsal.
class Stage {
 public:
  explicit Stage(Cluster cluster) : cluster_(std::move(cluster)), scheduler_(cluster_) {}
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

  const Cluster& cluster() const { return cluster_; }
  Scheduler& scheduler() { return scheduler_; }
  std::span<const NodeInventory> inventory() const { return scheduler_.bookings().inventory(); }

  void apply(Accounts& accounts, Time now) { accounts.apply_to(cluster_, now); }
  // Takes the drain fields of `status`; an empty reason puts the node back in service.
  Result<> set_drained(const std::string& node, const NodeStatus& status);
  void set_reservations(std::vector<Reservation> reservations);
  ClusterStatus status(Time now = wall_clock()) const;

  // A stage for that cluster with this one's reservations and drains, and no job yet.
  std::unique_ptr<Stage> successor(Cluster cluster) const;

  std::size_t unfinished_jobs = 0;

 private:
  Cluster cluster_;
  Scheduler scheduler_;
  std::map<int, NodeStatus> drains_;
};

}  // namespace stoker
