// Replies that a look at the GPUs is about to make wrong wait for it, for a second at most.
#include "engine/engine.h"

namespace stoker {

void Engine::delay_replies_for_gpus() {
  const bool has_news = gpus_.take_news();
  const auto should_wait = [&](const Message& reply) {
    if (const auto* submitted = reply.as<Submitted>())
      return gpus_.delays_starts() && submitted->id != 0 && !submitted->started;
    return gpus_.delays_queries() && (reply.is<Overview>() || reply.is<ClusterStatus>());
  };
  if (!has_news && !stopping_) {
    const auto waiting = std::ranges::stable_partition(
        replies_, [&](const auto& entry) { return !should_wait(entry.second); });
    std::ranges::move(waiting, std::back_inserter(delayed_replies_));
    replies_.erase(waiting.begin(), waiting.end());
    return;
  }
  replies_.insert(replies_.begin(), std::make_move_iterator(delayed_replies_.begin()),
                  std::make_move_iterator(delayed_replies_.end()));
  delayed_replies_.clear();
  for (auto& [key, reply] : replies_) {
    if (auto* submitted = reply.as<Submitted>(); submitted != nullptr && submitted->id != 0) {
      submitted->started |= queue_.phase(submitted->id) == Phase::Running;
    } else if (auto* overview = reply.as<Overview>()) {
      const auto real = queue_.stage(0)->scheduler().bookings().real_node();
      const std::vector<NodeView> views = queue_.overview({}, wall_clock()).nodes;
      if (real && views.size() == overview->nodes.size()) overview->nodes[*real] = views[*real];
    } else if (auto* status = reply.as<ClusterStatus>()) {
      const ClusterStatus now = queue_.stage(0)->status(wall_clock());
      const auto is_alike = [](const Node& a, const Node& b) {
        return a.is_virtual == b.is_virtual && a.gpus.size() == b.gpus.size();
      };
      // It may be a rehearsal's, or have been reconfigured since.
      if (std::ranges::equal(now.cluster.nodes, status->cluster.nodes, is_alike)) status->nodes = now.nodes;
    }
  }
}

}  // namespace stoker
