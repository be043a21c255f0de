#include "slurm/gres_config.h"

#include <set>

#include "slurm/config_values.h"

namespace stoker {
namespace {

constexpr Vocabulary kGresKeys{.used = "NodeName Name Type Count File MultipleFiles Flags AutoDetect",
                               .skipped = "Cores CPUs Link Links UniqueId"};
constexpr Vocabulary kFlags{.used = "nvidia_gpu_env amd_gpu_env intel_gpu_env opencl_env no_gpu_env",
                            .skipped = "CountOnly explicit one_sharing all_sharing env_uuid"};

constexpr int kMaxShardsPerNode = 1 << 20;

struct GresItem {
  std::string name;
  std::string type;
  std::int64_t count = 1;
  bool is_consumed = true;
};

std::optional<GresItem> parse_item(std::string_view text) {
  auto fields = split(text, ':');
  GresItem item;
  item.is_consumed = std::erase_if(fields, [](auto field) { return lower(field) == "no_consume"; }) == 0;
  if (fields.empty() || contains(fields, "")) return std::nullopt;
  if (const auto count = parse_count(fields.back()); count && fields.size() > 1) {
    item.count = *count;
    fields.pop_back();
  }
  if (fields.size() > 2 || contains(kDigits, fields[0][0])) return std::nullopt;
  item.name = equal_ignoring_case(fields[0], "gpu") ? "gpu" : fields[0];
  if (equal_ignoring_case(fields[0], kShard)) item.name = kShard;
  if (fields.size() == 2) item.type = fields[1];
  // A count gone wrong, such as -1 or 1.5, is no type.
  const bool is_bad_count =
      !item.type.empty() && item.type.find_first_not_of("0123456789.+-") == item.type.npos;
  if (is_bad_count && !parse_count(item.type)) return std::nullopt;
  return item;
}

Failure too_many_gpus(const ConfigSetting& setting) {
  return setting.refuse(fmt::format("a node may have at most {} GPUs", kMaxGpusPerNode))
      .advise("Declare fewer.");
}

Result<std::optional<std::uint8_t>> read_flags(const ConfigSetting& setting) {
  const Strings flags = TRY(kFlags.read_list(setting));
  std::uint8_t variables = 0;
  if (contains(flags, "nvidia_gpu_env")) variables |= kCudaVariable;
  if (contains(flags, "amd_gpu_env")) variables |= kRocrVariable;
  if (contains(flags, "intel_gpu_env")) variables |= kOneApiVariable;
  if (contains(flags, "opencl_env")) variables |= kOpenClVariable;
  const bool wants_none = contains(flags, "no_gpu_env");
  if (wants_none && variables != 0) {
    return setting.refuse("no_gpu_env contradicts the other flags").advise("Keep it or them.");
  }
  return wants_none || variables != 0 ? std::optional{variables} : std::nullopt;
}

Result<std::uint8_t> read_auto_detect(const ConfigSetting& setting) {
  const auto method = TRY(read_choice(setting, {"nvml", "nvidia", "rsmi", "oneapi", "nrt", "off"}));
  if (method == "nvml" || method == "nvidia") return kCudaVariable;
  if (method == "rsmi") return kRocrVariable;
  return method == "oneapi" ? kOneApiVariable : 0;
}

// The device file of each GPU on a Name=gpu line.
Result<Strings> read_gpu_files(const ConfigLine& line) {
  const ConfigSetting* file = find_setting(line, "File");
  const ConfigSetting* count = find_setting(line, "Count");
  const std::size_t number = count != nullptr ? TRY(read_number(*count, 0, kMaxGpusPerNode)) : 1;
  if (file == nullptr) return Strings(number);
  Strings files = TRY(read_hostlist(*file));
  if (std::ssize(files) > kMaxGpusPerNode) return too_many_gpus(*file);
  if (count != nullptr && number != files.size()) {
    return count->refuse("File names " + counted(std::ssize(files), "device"))
        .advise("Make the two agree, or leave Count out.");
  }
  return files;
}

bool types_agree(std::string_view a, std::string_view b) {
  return a.empty() || b.empty() || equal_ignoring_case(a, b);
}

Result<std::vector<DeclaredGpu>> within_limits(std::vector<DeclaredGpu> gpus, std::string_view place) {
  std::set<std::string_view> types;
  for (const DeclaredGpu& gpu : gpus) types.insert(gpu.type);
  if (std::ssize(gpus) <= kMaxGpusPerNode && types.size() <= kMaxGpuTypesPerNode) return gpus;
  return fail("{}: a node may have at most {} GPUs, of {} types", place, kMaxGpusPerNode, kMaxGpuTypesPerNode)
      .advise("Declare fewer.");
}

}  // namespace

Result<NodeGres> read_node_gres(const ConfigSetting& setting) {
  NodeGres gres;
  std::int64_t gpu_count = 0;
  std::int64_t shard_count = 0;
  for (const std::string& text : words(setting.value, ", ")) {
    const auto item = parse_item(text);
    if (!item) {
      return setting.refuse(fmt::format("cannot read \"{}\"", printable(text)))
          .advise("Write NAME:COUNT or NAME:TYPE:COUNT, such as gpu:a100:4.");
    }
    if (item->name == kShard) {
      if ((shard_count += std::min<std::int64_t>(item->count, kNoLimit)) > kMaxShardsPerNode)
        return setting.refuse(fmt::format("a node may have at most {} shards", kMaxShardsPerNode))
            .advise("Declare fewer.");
      gres.shards.push_back({item->type, item->count});
    }
    if (item->name != "gpu") {
      auto same = std::ranges::find(gres.others, item->name, &Gres::name);
      Gres& total = same != gres.others.end() ? *same : gres.others.emplace_back(Gres{item->name});
      total.count += std::min(item->count, std::numeric_limits<std::int64_t>::max() - total.count);
      continue;
    }
    if (!item->is_consumed) return setting.refuse("GPUs are always consumed").advise("Remove no_consume.");
    if (item->count > kMaxGpusPerNode - gpu_count) return too_many_gpus(setting);
    if (!gres.gpus.empty() && gres.gpus.front().type.empty() != item->type.empty()) {
      return setting.refuse("only some of the GPUs have a type").advise("Give a type to all or to none.");
    }
    gpu_count += item->count;
    auto same = std::ranges::find(gres.gpus, item->type, &GpuCount::type);
    GpuCount& total = same != gres.gpus.end() ? *same : gres.gpus.emplace_back(GpuCount{item->type});
    total.count += static_cast<int>(item->count);
  }
  if (gres.gpus.size() > kMaxGpuTypesPerNode) {
    return setting.refuse(fmt::format("a node may have at most {} types of GPU", kMaxGpuTypesPerNode))
        .advise("Declare fewer.");
  }
  return gres;
}

Result<GresConfig::Entry> GresConfig::read_entry(const ConfigLine& line) {
  TRY(kGresKeys.check_keys(line));
  Entry entry{.place = line.front().place, .names_nodes = find_setting(line, "NodeName") != nullptr};
  if (const ConfigSetting* method = find_setting(line, "AutoDetect")) {
    entry.detected_variables = TRY(read_auto_detect(*method));
  }
  const ConfigSetting* name = find_setting(line, "Name");
  if (name == nullptr && (!entry.detected_variables || find_setting(line, "File") != nullptr)) {
    return fail("{}: the line does not say which resource it describes", entry.place).advise("Add Name=gpu.");
  }
  const bool is_shard = name != nullptr && equal_ignoring_case(name->value, kShard);
  if (!is_shard && (name == nullptr || !equal_ignoring_case(name->value, "gpu"))) return entry;
  if (const ConfigSetting* type = find_setting(line, "Type")) entry.type = type->value;
  if (is_shard) {
    if (const ConfigSetting* file = find_setting(line, "File"))
      entry.shared_files = TRY(read_hostlist(*file));
    const ConfigSetting* count = find_setting(line, "Count");
    entry.shards = count != nullptr ? TRY(read_number(*count, 0, kMaxShardsPerNode))
                                    : std::max(1, static_cast<int>(entry.shared_files.size()));
    return entry;
  }
  entry.files = TRY(read_gpu_files(line));
  if (const ConfigSetting* flags = find_setting(line, "Flags"))
    entry.flagged_variables = TRY(read_flags(*flags));
  return entry;
}

Result<GresConfig> GresConfig::read(std::span<const ConfigLine> lines) {
  GresConfig config;
  for (const ConfigLine& line : lines) {
    const ConfigSetting* names = find_setting(line, "NodeName");
    const Strings nodes = names != nullptr ? TRY(read_hostlist(*names)) : Strings(1);
    for (const std::string& node : nodes) config.by_node_[node].push_back(config.entries_.size());
    config.entries_.push_back(TRY(read_entry(line)));
  }
  return config;
}

// The node's own lines come first, since they overrule those for every node.
std::vector<const GresConfig::Entry*> GresConfig::entries_of(const std::string& node) const {
  std::vector<const Entry*> found;
  for (const std::string& name : {node, std::string{}}) {
    const auto positions = by_node_.find(name);
    if (positions == by_node_.end()) continue;
    for (const std::size_t position : positions->second) found.push_back(&entries_[position]);
  }
  return found;
}

std::optional<std::uint8_t> GresConfig::variables_of(std::string_view type,
                                                     std::span<const Entry* const> entries) {
  for (const Entry* entry : entries) {
    if (entry->flagged_variables && types_agree(entry->type, type)) return entry->flagged_variables;
  }
  for (const Entry* entry : entries) {
    if (entry->detected_variables == 0) break;
    if (entry->detected_variables) return entry->detected_variables;
  }
  return std::nullopt;
}

Result<std::vector<DeclaredGpu>> GresConfig::gpus_of(const std::string& node,
                                                     std::vector<GpuCount> counts) const {
  const std::vector<const Entry*> entries = entries_of(node);
  std::vector<DeclaredGpu> gpus;
  const auto add = [&](const std::string& type, const std::string& file) {
    gpus.push_back({type, file, variables_of(type, entries)});
  };
  const Entry* stray = nullptr;  // lists GPUs of a type that slurm.conf does not give this node
  for (const Entry* entry : entries) {
    const auto agrees = [&](const GpuCount& left) { return types_agree(left.type, entry->type); };
    if (!entry->shards && entry->names_nodes && std::ranges::none_of(counts, agrees)) stray = entry;
    for (const std::string& file : entry->files) {
      const auto left = std::ranges::find_if(counts, [&](auto& c) { return c.count > 0 && agrees(c); });
      if (left != counts.end()) {
        --left->count;
        add(left->type.empty() ? entry->type : left->type, file);
      } else if (counts.empty()) {
        add(entry->type, file);
      }
    }
  }
  for (const GpuCount& left : counts) {
    if (left.count > 0 && stray != nullptr) {
      return fail("{}: Type={}, but slurm.conf gives {} GPUs of type {}", stray->place, stray->type, node,
                  left.type)
          .advise("Use the same type in both files.");
    }
    for (int i = 0; i < left.count; ++i) add(left.type, {});
  }
  if (entries.empty()) return gpus;
  return within_limits(std::move(gpus), entries.front()->place);
}

bool deal_evenly(int shards, std::string_view type, std::span<DeclaredGpu> gpus) {
  const auto is_open = [&](const DeclaredGpu& gpu) { return gpu.shards == 0 && types_agree(gpu.type, type); };
  auto left = static_cast<int>(std::ranges::count_if(gpus, is_open));
  if (left == 0) return shards == 0;
  for (DeclaredGpu& gpu : gpus) {
    if (is_open(gpu)) shards -= gpu.shards = shards / left--;
  }
  return true;
}

Result<> GresConfig::deal_shards(const std::string& node, const std::string& place, const NodeGres& gres,
                                 std::span<DeclaredGpu> gpus) const {
  // As in Slurm, gres.conf alone gives a node none.
  if (gres.shards.empty() || gpus.empty()) return {};
  bool is_dealt = false;
  for (const Entry* entry : entries_of(node)) {
    if (!entry->shards || (entry->shared_files.empty() && entry->type.empty())) continue;
    is_dealt = true;
    if (entry->shared_files.empty()) deal_evenly(*entry->shards, entry->type, gpus);
    auto left = static_cast<int>(entry->shared_files.size());
    int shards = *entry->shards;
    for (const std::string& file : entry->shared_files) {
      const auto gpu = std::ranges::find(gpus, file, &DeclaredGpu::file);
      if (gpu == gpus.end()) {
        return fail("{}: {} is none of the GPUs of {}", entry->place, file, node)
            .advise("Name it on a Name=gpu line too, or leave File out to share all the GPUs evenly.");
      }
      shards -= gpu->shards = shards / left--;
    }
  }
  std::int64_t declared = 0;
  for (const Gres& typed : gres.shards) {
    declared += typed.count;
    if (!is_dealt && !deal_evenly(static_cast<int>(typed.count), typed.name, gpus))
      return fail("{}: {} has no GPU for shard:{}", place, node, typed.name)
          .advise("Write Gres=gpu:2,shard:16, for 8 on each.");
  }
  std::int64_t dealt = 0;
  std::set<std::pair<std::string_view, int>> kinds;
  for (const DeclaredGpu& gpu : gpus) {
    dealt += gpu.shards;
    kinds.emplace(gpu.type, gpu.shards);
  }
  if (dealt != declared)
    return fail("{}: {} has {} shards here, and {} in gres.conf", place, node, declared, dealt)
        .advise("Make the two agree.");
  if (kinds.size() <= kMaxGpuTypesPerNode) return {};
  return fail("{}: a node may have at most {} kinds of GPU, by type and number of shards", place,
              kMaxGpuTypesPerNode)
      .advise("Give the GPUs of a type the same number.");
}

}  // namespace stoker
