#include "slurm/partition_config.h"

#include "slurm/billing.h"
#include "slurm/preempt_config.h"

namespace stoker {
namespace {

constexpr Vocabulary kNodeSetKeys{.used = "NodeSet Nodes Feature"};
constexpr int kMaxPriorityTier = 65'533;

// Absent for 0 and UNLIMITED.
Result<std::optional<MiB>> read_memory_limit(const ConfigSetting& setting) {
  const MiB size = is_unlimited(setting.value) ? 0 : TRY(read_memory(setting));
  return size > 0 ? std::optional{size} : std::nullopt;
}

// A figure per CPU and one per node displace each other. Given together, the one per node stays.
Result<> read_memory_pair(std::span<const ConfigSetting> settings, const std::string& prefix,
                          std::optional<MiB>& per_cpu, std::optional<MiB>& per_node) {
  if (const ConfigSetting* setting = find_setting(settings, prefix + "PerCPU")) {
    per_cpu = TRY(read_memory_limit(*setting));
    per_node.reset();
  }
  if (const ConfigSetting* setting = find_setting(settings, prefix + "PerNode")) {
    per_node = TRY(read_memory_limit(*setting));
    if (per_node || find_setting(settings, prefix + "PerCPU") == nullptr) per_cpu.reset();
  }
  return {};
}

// JobDefaults=DefCpuPerGPU=8,DefMemPerGPU=4096 as settings of their own.
Result<ConfigLine> unpack_job_defaults(const ConfigSetting& setting) {
  ConfigLine unpacked;
  for (const std::string& item : words(setting.value, ", ")) {
    const auto [key, value] = cut(item, '=');
    unpacked.push_back({std::string{key}, std::string{value.value_or("")}, setting.place});
    if (!unpacked.back().is("DefCpuPerGPU") && !unpacked.back().is("DefMemPerGPU")) {
      return setting.refuse("unknown default")
          .advise("Give DefCpuPerGPU=COUNT, DefMemPerGPU=MEGABYTES or both.");
    }
  }
  return unpacked;
}

// Turns the names of nodes and of sets into positions in the cluster.
class NodeIndex {
 public:
  explicit NodeIndex(std::span<const NodeDeclaration> nodes) : nodes_(nodes) {
    int next = 0;
    for (const NodeDeclaration& node : nodes) positions_.push_back(node.is_future() ? kAbsent : next++);
  }

  Result<> add_set(const ConfigLine& line) {
    TRY(kNodeSetKeys.check_keys(line));
    const ConfigSetting& name = line.front();
    if (sets_.contains(name.value) || contains_node(name.value)) {
      return name.refuse("the name is taken").advise("Give the set a name that no node or other set has.");
    }
    std::vector<int> members;
    if (const ConfigSetting* listed = find_setting(line, "Nodes")) members = TRY(resolve(*listed));
    if (const ConfigSetting* feature = find_setting(line, "Feature")) {
      for (std::size_t i = 0; i < nodes_.size(); ++i) {
        if (nodes_[i].features && contains(*nodes_[i].features, feature->value))
          members.push_back(positions_[i]);
      }
    }
    sets_[name.value] = std::move(members);
    return {};
  }

  Result<std::vector<int>> resolve(const ConfigSetting& setting) const {
    std::vector<int> found;
    for (const std::string& name : TRY(read_hostlist(setting))) {
      if (const auto set = sets_.find(name); set != sets_.end()) {
        found.insert(found.end(), set->second.begin(), set->second.end());
      } else if (equal_ignoring_case(name, "ALL")) {
        found = positions_;
      } else {
        found.push_back(positions_[TRY(find_node(nodes_, name, setting))]);
      }
    }
    std::erase(found, kAbsent);
    std::ranges::sort(found);
    found.erase(std::unique(found.begin(), found.end()), found.end());
    return found;
  }

 private:
  static constexpr int kAbsent = -1;

  bool contains_node(const std::string& name) const {
    return std::ranges::find(nodes_, name, &NodeDeclaration::name) != nodes_.end();
  }

  std::span<const NodeDeclaration> nodes_;
  std::vector<int> positions_;  // beside nodes_
  std::map<std::string, std::vector<int>> sets_;
};

Result<PartitionState> read_state(const ConfigSetting& setting) {
  const auto state = TRY(read_choice(setting, {"UP", "DOWN", "DRAIN", "INACTIVE"}));
  if (state == "UP") return PartitionState::Up;
  if (state == "DOWN") return PartitionState::Down;
  return state == "DRAIN" ? PartitionState::Drain : PartitionState::Inactive;
}

Result<bool> read_is_exclusive(ConfigSetting setting) {
  setting.value = std::string{cut(setting.value, ':').before};  // FORCE:4
  return TRY(read_choice(setting, {"NO", "EXCLUSIVE", "YES", "FORCE"})) == "EXCLUSIVE";
}

// Accounts and QOS have no letter case in Slurm.
Strings read_names(const ConfigSetting& setting) { return words(lower(setting.value), ", "); }

Strings read_allowed(const ConfigSetting& setting) {
  return equal_ignoring_case(setting.value, "ALL") ? Strings{} : read_names(setting);
}

Result<> apply_to_partition(const ConfigSetting& setting, const NodeIndex& index, Partition& partition) {
  if (setting.is("Nodes")) partition.nodes = TRY(index.resolve(setting));
  if (setting.is("Default")) partition.is_default = TRY(read_yes_or_no(setting));
  if (setting.is("Hidden")) partition.hidden = TRY(read_yes_or_no(setting));
  if (setting.is("State")) partition.state = TRY(read_state(setting));
  if (setting.is("MaxTime")) partition.max_time = TRY(read_time(setting));
  if (setting.is("DefaultTime")) partition.default_time = TRY(read_time(setting));
  if (setting.is("MinNodes")) partition.min_nodes = TRY(read_number(setting, 0));
  if (setting.is("MaxNodes")) partition.max_nodes = TRY(read_limit(setting, 0));
  if (setting.is("MaxCPUsPerNode")) partition.max_cpus_per_node = TRY(read_limit(setting, 0));
  if (setting.is("AllowAccounts")) partition.allow_accounts = read_allowed(setting);
  if (setting.is("DenyAccounts")) partition.deny_accounts = read_names(setting);
  if (setting.is("AllowQos")) partition.allow_qos = read_allowed(setting);
  if (setting.is("DenyQos")) partition.deny_qos = read_names(setting);
  if (setting.is("QOS")) partition.qos = lower(setting.value);
  if (setting.is("PreemptMode")) partition.preempt_mode = TRY(read_preempt_mode(setting));
  if (setting.is("GraceTime")) partition.grace_time = Seconds{TRY(read_number(setting, 0))};
  if (setting.is("AllowGroups"))
    partition.allow_groups =
        equal_ignoring_case(setting.value, "ALL") ? Strings{} : words(setting.value, ", ");
  if (setting.is("ReqResv")) partition.needs_reservation = TRY(read_yes_or_no(setting));
  if (setting.is("TRESBillingWeights")) partition.billing = TRY(read_billing_weights(setting));
  if (setting.is("OverSubscribe") || setting.is("Shared")) {
    partition.whole_nodes = TRY(read_is_exclusive(setting));
  }
  if (setting.is("PriorityJobFactor") || setting.is("Priority"))
    partition.job_factor = TRY(read_number(setting, 0, kMaxPriorityTier));
  if (setting.is("PriorityTier") || setting.is("Priority")) {
    partition.priority_tier = TRY(read_number(setting, 0, kMaxPriorityTier));
  }
  return {};
}

Result<> add_partition(Partition partition, const ConfigSetting& name, std::vector<Partition>& partitions) {
  if (name.value.empty() || name.value.find_first_of(", \t") != std::string::npos) {
    return name.refuse("not a partition name").advise("Give one word, and each partition a line of its own.");
  }
  if (std::ranges::find(partitions, name.value, &Partition::name) != partitions.end()) {
    return name.refuse("declared twice").advise("Put all of a partition's settings on one line.");
  }
  if (partition.min_nodes > partition.max_nodes) {
    return name.refuse("MinNodes is above MaxNodes").advise("Lower the one or raise the other.");
  }
  partition.name = name.value;
  if (partition.default_time > partition.max_time) partition.default_time.reset();
  if (!partition.allow_accounts.empty()) partition.deny_accounts.clear();
  if (!partition.allow_qos.empty()) partition.deny_qos.clear();
  if (partition.is_default) {
    for (Partition& earlier : partitions) earlier.is_default = false;
  }
  partitions.push_back(std::move(partition));
  return {};
}

}  // namespace

Result<JobDefaults> read_job_defaults(std::span<const ConfigSetting> settings, const JobDefaults& inherited) {
  JobDefaults defaults = inherited;
  if (const ConfigSetting* packed = find_setting(settings, "JobDefaults")) {
    defaults = TRY(read_job_defaults(TRY(unpack_job_defaults(*packed)), defaults));
  }
  TRY(read_memory_pair(settings, "DefMem", defaults.memory_per_cpu, defaults.memory_per_node));
  TRY(read_memory_pair(settings, "MaxMem", defaults.max_memory_per_cpu, defaults.max_memory_per_node));
  if (const ConfigSetting* setting = find_setting(settings, "DefMemPerGPU")) {
    defaults.memory_per_gpu = TRY(read_memory_limit(*setting));
  }
  if (const ConfigSetting* setting = find_setting(settings, "DefCpuPerGPU")) {
    const int cpus = TRY(read_number(*setting, 0, kMaxCpusPerNode));
    defaults.cpus_per_gpu = cpus > 0 ? std::optional{cpus} : std::nullopt;
  }
  return defaults;
}

Result<std::vector<Partition>> read_partitions(std::span<const ConfigLine> lines,
                                               std::span<const NodeDeclaration> nodes,
                                               const JobDefaults& cluster_defaults) {
  NodeIndex index{nodes};
  for (const ConfigLine& line : lines) {
    if (line.front().is("NodeSet")) TRY(index.add_set(line));
  }
  std::vector<Partition> partitions;
  Partition defaults{.defaults = cluster_defaults};
  for (const ConfigLine& line : lines) {
    if (!line.front().is("PartitionName")) continue;
    TRY(kPartitionKeys.check_keys(line));
    Partition partition = defaults;
    for (const ConfigSetting& setting : line) TRY(apply_to_partition(setting, index, partition));
    partition.defaults = TRY(read_job_defaults(line, partition.defaults));
    if (equal_ignoring_case(line.front().value, "DEFAULT")) {
      defaults = std::move(partition);
    } else {
      TRY(add_partition(std::move(partition), line.front(), partitions));
    }
  }
  return partitions;
}

}  // namespace stoker
