// The cluster at a glance, at a cost that grows little with the queue.
#include "engine/queue.h"
#include "slurm/output/node_state.h"

namespace stoker {
namespace {

std::vector<NodeView> views_of(const ClusterStatus& status) {
  std::vector<NodeView> views;
  for (const Node& node : status.cluster.nodes) {
    const NodeStatus& load = status.nodes[views.size()];
    NodeView& view = views.emplace_back(
        NodeView{.name = node.name,
                 .state = output::NodeState::of(node, load).name(),
                 .reason = load.drain_reason.empty() ? node.down_reason : load.drain_reason,
                 .cpus = node.cpus,
                 .used_cpus = load.cpus,
                 .memory = node.memory,
                 .used_memory = load.memory,
                 .withheld = load.withheld});
    for (int position = 0; position < std::ssize(node.gpus); ++position) {
      const Gpu& gpu = node.gpus[position];
      if (!contains(view.gpus, gpu.type, &GpuStock::type))
        view.gpus.push_back({.type = gpu.type, .is_virtual = gpu.is_virtual});
      GpuStock& stock = *std::ranges::find(view.gpus, gpu.type, &GpuStock::type);
      ++stock.count;
      const int shards = load.shards.empty() ? 0 : load.shards[position];
      const bool is_used = shards > 0 || contains(load.gpus, position);
      stock.used += is_used ? 1 : 0;
      stock.withheld += !is_used && contains(load.withheld, position, &WithheldGpu::position) ? 1 : 0;
      stock.shards += gpu.shards;
      stock.used_shards += shards;
    }
  }
  for (const Partition& partition : status.cluster.partitions) {
    for (const int node : partition.nodes) views[node].partitions.push_back(partition.name);
  }
  return views;
}

}  // namespace

Overview Queue::overview(const OverviewQuery& query, Time now) {
  Overview overview{stage(0)->cluster().name, views_of(stage(0)->status())};
  std::vector<const JobRecord*> waiting;
  for (const auto& [id, job] : table_.all()) {
    if (job.record.state == JobState::Pending) waiting.push_back(&job.record);
    if (const auto priority = lines_ ? lines_->priority(id) : std::nullopt)
      table_.find(id)->record.priority = *priority;
    if (holds_resources(job.record.state)) overview.running.push_back(job.record);
  }
  overview.waiting_count = static_cast<std::int64_t>(choose_waiting(waiting, query));
  std::ranges::sort(waiting, {}, &JobRecord::id);
  for (const JobRecord* job : waiting) overview.waiting.push_back(*job);
  explain_waits(overview.waiting, now);
  std::ranges::stable_sort(overview.waiting, std::greater{}, &JobRecord::priority);
  return overview;
}

}  // namespace stoker
