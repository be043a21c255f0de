#include "slurm/output/tres.h"

#include "slurm/hostlist.h"

namespace stoker::output {
namespace {

std::string gpu_name(const std::string& type) { return type.empty() ? "gpu" : "gpu:" + type; }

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
  return join(parts, ",");
}

std::string format_accounted_tres(const Tres& tres, Billing billing, Units units) {
  Strings parts;
  if (billing == Billing::Shown) add(parts, "billing", tres.billing.value_or(tres.cpus));
  add(parts, "cpu", tres.cpus);
  add_typed_gpus(parts, tres);
  add(parts, "gres/gpu", tres.gpu_count());
  if (tres.memory > 0) parts.push_back("mem=" + format_size(tres.memory, 'M', units));
  add(parts, "node", tres.nodes);
  std::ranges::sort(parts);
  return join(parts, ",");
}

std::string tres_per_job(const Resources& resources) { return requested(resources.gpus); }

std::string tres_per_node(const Resources& resources) {
  Strings parts;
  if (resources.gpus_per_node) parts.push_back(requested(resources.gpus_per_node));
  for (const Gres& gres : resources.other_gres)
    parts.push_back(fmt::format("gres/{}:{}", gres.name, gres.count));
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
  return join(parts, ",");
}

std::string format_node_gres(const Node& node) {
  Strings parts;
  if (!node.gpus.empty()) parts.push_back(format_gpus(node_capacity(node)));
  for (const Gres& gres : node.other_gres) parts.push_back(fmt::format("{}:{}", gres.name, gres.count));
  return join(parts, ",");
}

std::string format_used_gres(const Node& node, const NodeStatus& status) {
  Strings parts;
  for (const GpuCount& typed : node_capacity(node).gpus) {
    std::vector<int> positions = status.gpus;
    std::erase_if(positions, [&](int position) { return node.gpus.at(position).type != typed.type; });
    parts.push_back(indexed(typed.type, positions));
  }
  return join(parts, ",");
}

Tres node_capacity(const Node& node) {
  Tres tres{.cpus = node.cpus, .memory = node.memory};
  for (const Gpu& gpu : node.gpus) tres.add_gpus(gpu.type, 1);
  return tres;
}

Tres node_load(const Node& node, const NodeStatus& status) {
  Tres tres{.cpus = status.cpus, .memory = status.memory};
  for (const int position : status.gpus) tres.add_gpus(node.gpus.at(position).type, 1);
  return tres;
}

}  // namespace stoker::output
