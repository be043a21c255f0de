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
  std::vector<std::pair<std::int64_t, JobId>> waiting;  // that match, each after the negative of its priority
  const auto note = [&](JobId id, std::int64_t priority) {
    waiting.emplace_back(-(lines_ ? lines_->priority(id).value_or(priority) : priority), id);
  };
  const auto is_wanted = [&](uid_t owner) { return owner == query.owner.value_or(owner); };
  for (const auto& [id, job] : table_.awake()) {
    const JobRecord& record = job.record;
    if (holds_resources(record.state)) overview.running.push_back(record);
    if (record.state == JobState::Pending && is_wanted(record.uid) && job_matches(record, query.text))
      note(id, record.priority);
  }
  Unpacker unpacker;
  for (const auto& [id, sleeper] : table_.asleep()) {
    if (is_wanted(sleeper.uid()) &&
        (query.text.empty() ||
         job_matches(*unpacker.unpack(sleeper.form->first, sleeper.particulars), query.text)))
      note(id, sleeper.particulars.priority);
  }
  overview.waiting_count = std::ssize(waiting);
  const auto end = waiting.begin() + std::clamp<std::int64_t>(query.most_waiting, 0, overview.waiting_count);
  std::ranges::partial_sort(waiting, end);
  for (const auto& [order, id] : std::span{waiting.begin(), end}) {
    const auto sleeper = table_.asleep().find(id);
    overview.waiting.push_back(sleeper != table_.asleep().end() ? sleeper->second.record()
                                                                : table_.find(id)->record);
  }
  explain_waits(overview.waiting, now);
  std::ranges::stable_sort(overview.waiting, std::greater{}, &JobRecord::priority);
  return overview;
}

}  // namespace stoker
