#include "slurm/answers/node_rows.h"

#include <map>

namespace stoker::answers {
namespace {

// The reason is free text, and so comes last.
enum NodeColumn {
  kNodeName,
  kNodePartition,
  kNodeState,
  kNodeCpus,
  kNodeMemory,
  kNodeUsedMemory,
  kNodeGres,
  kNodeUsedGres,
  kNodeReason
};

// gpu:a100:4(S:0,1),gpu:(null):2(IDX:0,3),nic:1
std::vector<GpuCount> gpus_in_gres(std::string_view gres) {
  std::string plain;
  for (const std::string_view piece : split(gres, '(')) plain += cut(piece, ')').after.value_or(piece);
  std::vector<GpuCount> gpus;
  for (const std::string& item : words(plain, ",")) {
    const Strings parts = words(item, ":");
    if (parts.size() > 1 && parts[0] == "gpu")
      gpus.push_back({parts.size() > 2 ? parts[1] : "", parse_number(parts.back()).value_or(0)});
  }
  return gpus;
}

// idle~, mixed#, down*, allocated$
void read_node_state(std::string_view word, NodeView& node) {
  using Power = NodeView::Power;
  const std::size_t end = std::min(word.find_first_of("*~#!%$@^-+"), word.size());
  const std::string_view marks = word.substr(end);
  node.state = contains(marks, '*') ? "down" : contains(marks, '$') ? "maint" : lower(word.substr(0, end));
  node.power = contains(marks, '~')   ? Power::Off
               : contains(marks, '#') ? Power::Starting
               : contains(marks, '%') ? Power::Stopping
                                      : Power::On;
}

NodeView read_node_row(const std::vector<std::string_view>& cells) {
  const auto number = [](std::string_view text) {
    return parse_number<std::int64_t>(trim(text)).value_or(0);
  };
  const std::vector<std::string_view> cpus = split(cells[kNodeCpus], '/');
  NodeView node{.name = std::string{trim(cells[kNodeName])},
                .reason = std::string{trim(join(std::span{cells}.subspan(kNodeReason), "|"))},
                .cpus = static_cast<int>(number(cpus.back())),
                .used_cpus = static_cast<int>(number(cpus.front())),
                .memory = number(cells[kNodeMemory]),
                .used_memory = number(cells[kNodeUsedMemory])};
  if (node.reason == "none") node.reason.clear();
  read_node_state(trim(cells[kNodeState]), node);
  for (const auto& [type, count] : gpus_in_gres(trim(cells[kNodeGres]))) {
    if (!contains(node.gpus, type, &GpuStock::type)) node.gpus.push_back({type});
    std::ranges::find(node.gpus, type, &GpuStock::type)->count += count;
  }
  for (const auto& [type, count] : gpus_in_gres(trim(cells[kNodeUsedGres]))) {
    const auto stock =
        node.gpus.size() == 1 ? node.gpus.begin() : std::ranges::find(node.gpus, type, &GpuStock::type);
    if (stock != node.gpus.end()) stock->used = std::min(stock->count, stock->used + count);
  }
  return node;
}

}  // namespace

Strings sinfo_flags() {
  return {"--noheader", "--Node",
          "--Format=NodeList:0|,PartitionName:0|,StateLong:0|,CPUsState:0|,Memory:0|,AllocMem:0|,Gres:0|,"
          "GresUsed:0|,Reason:0"};
}

std::vector<NodeView> read_sinfo(std::string_view text) {
  std::vector<NodeView> nodes;
  std::map<std::string_view, std::size_t> positions;
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> cells = split(line, '|');
    if (cells.size() <= kNodeReason) continue;
    const auto [known, is_new] = positions.emplace(cells[kNodeName], nodes.size());
    if (is_new) nodes.push_back(read_node_row(cells));
    nodes[known->second].partitions.emplace_back(trim(cells[kNodePartition]));
  }
  return nodes;
}

}  // namespace stoker::answers
