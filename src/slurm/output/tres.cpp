#include "slurm/output/tres.h"

#include "slurm/hostlist.h"

namespace stoker::output {
namespace {

std::string gpu_name(const std::string& type) { return type.empty() ? "gpu" : "gpu:" + type; }

std::string shard_name(const std::string& type) { return type.empty() ? "shard" : "shard:" + type; }

std::vector<GpuCount> shards_by_type(const Node& node) {
  Tres counts;
  for (const Gpu& gpu : node.gpus) counts.add_gpus(gpu.type, gpu.shards);
  return counts.gpus;
}

void add(Strings& parts, std::string_view name, std::int64_t count) {
  if (count > 0) parts.push_back(fmt::format("{}={}", name, count));
}

void add_typed_gpus(Strings& parts, const Tres& tres) {
  for (const GpuCount& gpus : tres.gpus) {
    if (!gpus.type.empty()) add(parts, "gres/" + gpu_name(gpus.type), gpus.count);
  }
}

std::string requested(const std::optional<GpuCount>& gpus, char separator = ':') {
  return gpus ? fmt::format("gres/{}{}{}", gpu_name(gpus->type), separator, gpus->count) : "";
}

std::string indexed(const std::string& type, std::span<const int> positions) {
  return fmt::format("{}:{}(IDX:{})", gpu_name(type), positions.size(),
                     text_or(fold_numbers(positions), "N/A"));
}

}  // namespace

std::string format_tres(const Tres& tres, Billing billing) {
  Strings parts;
  add(parts, "cpu", tres.cpus);
  if (tres.memory > 0) parts.push_back("mem=" + format_size(tres.memory, 'M', {}));
  add(parts, "node", tres.nodes);
  if (billing == Billing::Shown) add(parts, "billing", tres.billing.value_or(tres.cpus));
  add(parts, "gres/gpu", tres.gpu_count());
  add_typed_gpus(parts, tres);
  add(parts, "gres/shard", tres.shards);
  return join(parts, ",");
}

std::string format_accounted_tres(const Tres& tres, Billing billing, Units units) {
  Strings parts;
  if (billing == Billing::Shown) add(parts, "billing", tres.billing.value_or(tres.cpus));
  add(parts, "cpu", tres.cpus);
  add_typed_gpus(parts, tres);
  add(parts, "gres/gpu", tres.gpu_count());
  add(parts, "gres/shard", tres.shards);
  if (tres.memory > 0) parts.push_back("mem=" + format_size(tres.memory, 'M', units));
  add(parts, "node", tres.nodes);
  std::ranges::sort(parts);
  return join(parts, ",");
}

std::string tres_per_job(const Resources& resources) { return requested(resources.gpus); }

std::string tres_per_node(const Resources& resources) {
  Strings parts;
  if (resources.gpus_per_node) parts.push_back(requested(resources.gpus_per_node));
  for (const Gres& gres : resources.other_gres) {
    const bool is_typed = gres.name == kShard && !resources.shard_type.empty();
    parts.push_back(
        fmt::format("gres/{}{}:{}", gres.name, is_typed ? ":" + resources.shard_type : "", gres.count));
  }
  return join(parts, ",");
}

std::string tres_per_socket(const Resources& resources) { return requested(resources.gpus_per_socket); }

std::string tres_per_task(const Resources& resources) {
  Strings parts;
  add(parts, "cpu", resources.cpus_per_task.value_or(0));
  if (resources.gpus_per_task) parts.push_back(requested(resources.gpus_per_task, '='));
  return join(parts, ",");
}

std::string tres_binding(const Resources& resources) {
  return resources.gpus_per_task ? fmt::format("gres/gpu:per_task:{}", resources.gpus_per_task->count) : "";
}

std::string per_gpu(std::optional<std::int64_t> amount) {
  return amount ? fmt::format("gres/gpu:{}", *amount) : "";
}

std::string format_gpus(const Tres& tres) {
  Strings parts;
  for (const GpuCount& gpus : tres.gpus)
    parts.push_back(fmt::format("{}:{}", gpu_name(gpus.type), gpus.count));
  if (tres.shards > 0) parts.push_back(fmt::format("shard:{}", tres.shards));
  return join(parts, ",");
}

std::string format_held_gpus(const NodeShare& share) {
  Strings parts;
  for (const GpuCount& typed : totals({share}).gpus) {
    std::vector<int> positions;
    for (const HeldGpu& held : share.gpus) {
      if (held.gpu.type == typed.type) positions.push_back(held.position);
    }
    std::ranges::sort(positions);
    parts.push_back(indexed(typed.type, positions));
  }
  for (const HeldGpu& held : share.gpus) {
    if (held.shards > 0) parts.push_back(fmt::format("shard:{}(IDX:{})", held.shards, held.position));
  }
  return join(parts, ",");
}

std::string format_node_gres(const Node& node) {
  Strings parts;
  if (!node.gpus.empty()) parts.push_back(format_gpus({.gpus = node_capacity(node).gpus}));
  const bool has_shards = node_capacity(node).shards > 0;
  for (const GpuCount& typed : has_shards ? shards_by_type(node) : std::vector<GpuCount>{})
    parts.push_back(fmt::format("{}:{}", shard_name(typed.type), typed.count));
  for (const Gres& gres : node.other_gres) {
    if (gres.name != kShard || !has_shards) parts.push_back(fmt::format("{}:{}", gres.name, gres.count));
  }
  return join(parts, ",");
}

std::string format_used_gres(const Node& node, const NodeStatus& status) {
  Strings parts;
  for (const GpuCount& typed : node_capacity(node).gpus) {
    std::vector<int> positions = status.gpus;
    std::erase_if(positions, [&](int position) { return node.gpus.at(position).type != typed.type; });
    parts.push_back(indexed(typed.type, positions));
  }
  if (status.shards.empty() && node_capacity(node).shards == 0) return join(parts, ",");
  for (const GpuCount& typed : shards_by_type(node)) {
    Strings each;
    int used = 0;
    for (std::size_t i = 0; i < node.gpus.size(); ++i) {
      if (node.gpus[i].type != typed.type) continue;
      const int here = i < status.shards.size() ? status.shards[i] : 0;
      used += here;
      each.push_back(fmt::format("{}/{}", here, node.gpus[i].shards));
    }
    parts.push_back(fmt::format("{}:{}({})", shard_name(typed.type), used, join(each, ",")));
  }
  return join(parts, ",");
}

std::string format_drained_gres(const Node& node, const NodeStatus& status) {
  Strings parts;
  for (const GpuCount& typed : node_capacity(node).gpus) {
    std::vector<int> positions;
    for (const WithheldGpu& gpu : status.withheld) {
      if (gpu.is_broken() && gpu.position >= 0 && gpu.type == typed.type) positions.push_back(gpu.position);
    }
    std::ranges::sort(positions);
    if (!positions.empty()) parts.push_back(indexed(typed.type, positions));
  }
  return text_or(join(parts, ","), "N/A");
}

Tres node_capacity(const Node& node) {
  Tres tres{.cpus = node.cpus, .memory = node.memory};
  for (const Gpu& gpu : node.gpus) tres.add_gpus(gpu.type, 1);
  // Those that a machine has without being told are not listed.
  if (!contains(node.other_gres, kShard, &Gres::name)) return tres;
  for (const Gpu& gpu : node.gpus) tres.shards += gpu.shards;
  return tres;
}

Tres node_load(const Node& node, const NodeStatus& status) {
  Tres tres{.cpus = status.cpus, .memory = status.memory};
  for (const int position : status.gpus) tres.add_gpus(node.gpus.at(position).type, 1);
  for (const int shards : status.shards) tres.shards += shards;
  return tres;
}

}  // namespace stoker::output
