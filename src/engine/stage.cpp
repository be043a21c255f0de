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

ClusterStatus Stage::status() const {
  ClusterStatus status{cluster_};
  for (int position = 0; position < std::ssize(cluster_.nodes); ++position) {
    NodeStatus& node = status.nodes.emplace_back(scheduler_.bookings().status(position));
    if (const auto drain = drains_.find(position); drain != drains_.end()) {
      node.drain_reason = drain->second.drain_reason;
      node.drained_by = drain->second.drained_by;
      node.drained_at = drain->second.drained_at;
    }
  }
  return status;
}

}  // namespace stoker
