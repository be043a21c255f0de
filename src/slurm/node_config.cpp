#include "slurm/node_config.h"

#include <cctype>

#include "slurm/hostlist.h"

namespace stoker {
namespace {

constexpr Vocabulary kDownKeys{.used = "DownNodes State Reason"};
// A line of a few bytes could otherwise ask for more memory than the machine has.
constexpr std::size_t kMaxGpusPerCluster = 1'000'000;

Result<std::string_view> read_node_state(const ConfigSetting& setting) {
  ConfigSetting plain = setting;
  if (equal_ignoring_case(plain.value, "DRAINED")) plain.value = "DRAIN";
  return read_choice(plain, {"UNKNOWN", "IDLE", "CLOUD", "DOWN", "DRAIN", "FAIL", "FAILING", "FUTURE"});
}

Result<std::vector<int>> read_cpu_list(const ConfigSetting& setting) {
  const auto numbers = expand_hostlist(fmt::format("[{}]", setting.value));
  std::vector<int> cpus;
  for (const std::string& number : numbers.value_or(Strings(1))) {
    const auto cpu = parse_number(number);
    if (!cpu || *cpu >= kMaxCpusPerNode)
      return setting.refuse("not a list of CPUs").advise("Write it as 0-1,8.");
    cpus.push_back(*cpu);
  }
  return cpus;
}

Result<> apply_to_node(const ConfigSetting& setting, NodeDeclaration& node) {
  const auto cpu_count = [&](int least) { return read_number(setting, least, kMaxCpusPerNode); };
  if (setting.is("CPUs") || setting.is("Procs")) node.cpus = TRY(cpu_count(1));
  if (setting.is("Boards")) node.boards = TRY(cpu_count(1));
  if (setting.is("Sockets") || setting.is("SocketsPerBoard")) node.sockets_per_board = TRY(cpu_count(1));
  if (setting.is("CoresPerSocket")) node.cores_per_socket = TRY(cpu_count(1));
  if (setting.is("ThreadsPerCore")) node.threads_per_core = TRY(cpu_count(1));
  if (setting.is("CoreSpecCount")) node.reserved_core_count = TRY(cpu_count(0));
  if (setting.is("CpuSpecList")) node.reserved_cpus = TRY(read_cpu_list(setting));
  if (setting.is("RealMemory")) node.memory = TRY(read_memory(setting));
  if (setting.is("MemSpecLimit")) node.reserved_memory = TRY(read_memory(setting));
  if (setting.is("TmpDisk")) node.tmp_disk = TRY(read_memory(setting));
  if (setting.is("Features") || setting.is("Feature")) node.features = words(setting.value, ", ");
  if (setting.is("Gres")) node.gres = TRY(read_node_gres(setting));
  if (setting.is("State")) node.state = TRY(read_node_state(setting));
  if (setting.is("Reason")) node.reason = setting.value;
  if (setting.is("Weight")) {
    // Slurm's weights have 32 bits without a sign.
    const bool is_heaviest = parse_count(setting.value) > kNoLimit;
    node.weight = is_heaviest ? kNoLimit : TRY(read_limit(setting, 0));
  }
  return {};
}

Result<Strings> read_node_names(const ConfigSetting& setting) {
  Strings names = TRY(read_hostlist(setting));
  if (names.empty()) return setting.refuse("no name").advise("Name a node, such as NodeName=localhost.");
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  for (const std::string& name : names) {
    if (name == "ALL") return setting.refuse("ALL stands for every node").advise("Choose another name.");
    if (!std::ranges::all_of(name, is_allowed) || name.starts_with('.') || name.starts_with('-')) {
      return setting.refuse("not a host name").advise("Use letters and digits, with - _ or . between them.");
    }
  }
  return names;
}

// Adds a node like `model` for each name on the line.
Result<> add_nodes(const ConfigLine& line, const NodeDeclaration& model,
                   std::vector<NodeDeclaration>& nodes) {
  const Strings names = TRY(read_node_names(line.front()));
  const ConfigSetting* host_setting = find_setting(line, "NodeHostname");
  const Strings hosts = host_setting != nullptr ? TRY(read_hostlist(*host_setting)) : names;
  if (hosts.size() != names.size() && hosts.size() != 1) {
    return host_setting
        ->refuse(
            fmt::format("{} for {}", counted(std::ssize(hosts), "host"), counted(std::ssize(names), "node")))
        .advise("Give one host for each node.");
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    NodeDeclaration& node = nodes.emplace_back(model);
    node.name = names[i];
    node.host = hosts[i % hosts.size()];
    node.place = line.front().place;
  }
  return {};
}

Result<> put_in_order(std::vector<NodeDeclaration>& nodes) {
  if (!std::ranges::is_sorted(nodes, natural_less, &NodeDeclaration::name)) {
    std::ranges::stable_sort(nodes, natural_less, &NodeDeclaration::name);
  }
  const auto twice = std::ranges::adjacent_find(nodes, {}, &NodeDeclaration::name);
  if (twice == nodes.end()) return {};
  return fail("{}: node {} is already declared at {}", std::next(twice)->place, twice->name, twice->place)
      .advise("Declare each node once.");
}

Result<> take_down(const ConfigLine& line, std::span<NodeDeclaration> nodes) {
  TRY(kDownKeys.check_keys(line));
  const ConfigSetting* state = find_setting(line, "State");
  const ConfigSetting* reason = find_setting(line, "Reason");
  for (const std::string& name : TRY(read_hostlist(line.front()))) {
    NodeDeclaration& node = nodes[TRY(find_node(nodes, name, line.front()))];
    node.state = state != nullptr ? TRY(read_node_state(*state)) : "DOWN";
    if (reason != nullptr) node.reason = reason->value;
  }
  return {};
}

Failure too_many_gpus_in_all(std::string_view place) {
  return fail("{}: a cluster may have at most {} GPUs", place, kMaxGpusPerCluster).advise("Declare fewer.");
}

struct NodeLine {
  const ConfigLine* line = nullptr;
  NodeDeclaration model;
};

// Counts as it goes, so that a cluster that is too large is refused before any of it is made.
Result<std::vector<NodeLine>> read_node_lines(std::span<const ConfigLine> lines) {
  std::vector<NodeLine> found;
  std::size_t node_count = 0;
  std::size_t gpu_count = 0;
  NodeDeclaration defaults;
  for (const ConfigLine& line : lines) {
    if (!line.front().is("NodeName")) continue;
    TRY(kNodeKeys.check_keys(line));
    NodeDeclaration model = defaults;
    for (const ConfigSetting& setting : line) TRY(apply_to_node(setting, model));
    if (equal_ignoring_case(line.front().value, "DEFAULT")) {
      defaults = std::move(model);
      continue;
    }
    const std::size_t count = count_hostlist(line.front().value).value_or(0);
    node_count += count;
    for (const auto& gpus : model.gres.gpus) gpu_count += count * gpus.count;
    if (node_count > kMaxHostNames) {
      return line.front()
          .refuse(fmt::format("a cluster may have at most {} nodes", kMaxHostNames))
          .advise("Declare fewer.");
    }
    if (gpu_count > kMaxGpusPerCluster) return too_many_gpus_in_all(line.front().place);
    found.push_back({&line, std::move(model)});
  }
  return found;
}

}  // namespace

Result<std::vector<NodeDeclaration>> read_nodes(std::span<const ConfigLine> lines, const GresConfig& gres) {
  std::vector<NodeDeclaration> nodes;
  for (const auto& [line, model] : TRY(read_node_lines(lines))) TRY(add_nodes(*line, model, nodes));
  TRY(put_in_order(nodes));
  for (const ConfigLine& line : lines) {
    if (line.front().is("DownNodes")) TRY(take_down(line, nodes));
  }
  std::size_t gpu_count = 0;
  for (NodeDeclaration& node : nodes) {
    node.gpus = TRY(gres.gpus_of(node.name, node.gres.gpus));
    TRY(gres.deal_shards(node.name, node.place, node.gres, node.gpus));
    gpu_count += node.gpus.size();
    if (gpu_count > kMaxGpusPerCluster) return too_many_gpus_in_all(node.place);
  }
  return nodes;
}

Result<std::size_t> find_node(std::span<const NodeDeclaration> nodes, const std::string& name,
                              const ConfigSetting& setting) {
  const auto found = std::ranges::lower_bound(nodes, name, natural_less, &NodeDeclaration::name);
  if (found != nodes.end() && found->name == name) return static_cast<std::size_t>(found - nodes.begin());
  Strings names;
  for (const NodeDeclaration& node : nodes) names.push_back(node.name);
  return setting.refuse(fmt::format("there is no node \"{}\"", printable(name)))
      .advise("Declare it on a NodeName line, or choose from {:.200}.", fold_hostlist(names));
}

}  // namespace stoker
