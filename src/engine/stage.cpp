#include "engine/stage.h"

namespace stoker {

Result<> Stage::set_drained(const std::string& node, const NodeStatus& status) {
  const auto position = scheduler_.bookings().find_node(node);
  if (!position)
    return fail("Invalid node name specified").advise("There is no node \"{}\"; sinfo -N lists them.", node);
  drains_[*position] = status;
  cluster_.nodes[*position].down_reason.clear();
  scheduler_.set_drained(*position, !status.drain_reason.empty());
  return {};
}

void Stage::set_reservations(std::vector<Reservation> reservations) {
  cluster_.reservations = std::move(reservations);
  scheduler_.read_reservations();
}

std::unique_ptr<Stage> Stage::successor(Cluster cluster) const {
  cluster.is_shared = cluster_.is_shared;
  cluster.reservations = cluster_.reservations;
  auto next = std::make_unique<Stage>(std::move(cluster));
  for (const auto& [position, drain] : drains_) {
    if (!drain.drain_reason.empty()) std::ignore = next->set_drained(cluster_.nodes[position].name, drain);
  }
  return next;
}

ClusterStatus Stage::status(Time now) const {
  ClusterStatus status{cluster_};
  for (int position = 0; position < std::ssize(cluster_.nodes); ++position) {
    NodeStatus& node = status.nodes.emplace_back(scheduler_.bookings().status(position));
    if (const auto drain = drains_.find(position); drain != drains_.end()) {
      node.drain_reason = drain->second.drain_reason;
      node.drained_by = drain->second.drained_by;
      node.drained_at = drain->second.drained_at;
    }
  }
  for (const Reservation& reservation : cluster_.reservations) {
    if (!reservation.is_active(now)) continue;
    for (const Reservation::Share& share : reservation.shares) {
      const auto position = scheduler_.bookings().find_node(share.node);
      if (!position) continue;
      status.nodes[*position].is_reserved = true;
      status.nodes[*position].is_in_maintenance |= reservation.has(kMaintenance);
    }
  }
  return status;
}

}  // namespace stoker
