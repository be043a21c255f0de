#include "slurm/settings.h"

#include "slurm/partition_habits.h"

namespace stoker {
namespace {

constexpr std::string_view kKeys =
    "AzureRegion CarbonIntensity CarbonIntensityFile Country PUE "
    "BatchPartitions DebugPartition DebugTime InteractivePartitions "
    "GpuIdleLimit GpuIdleWarning GpuIgnorePrograms "
    "JobScratch ";

Result<> check_key(const ConfigSetting& setting, const Strings& keys) {
  if (contains(keys, lower(setting.key), lower)) return {};
  if (const auto meant = nearest(setting.key, keys))
    return setting.refuse("unknown key").advise("Did you mean {}?", *meant);
  return setting.refuse("unknown key").advise("The keys are {}.", join(keys, ", "));
}

}  // namespace

Result<std::vector<ConfigSetting>> read_settings(const std::string& path, const FileReader& read) {
  const Strings keys = words(kKeys);
  std::vector<ConfigSetting> settings;
  for (ConfigLine& line : TRY(read_config(path, read))) {
    for (ConfigSetting& setting : line) {
      TRY(check_key(setting, keys));
      settings.push_back(std::move(setting));
    }
  }
  return settings;
}

Result<> apply_own_settings(std::span<const ConfigSetting> settings, Cluster& cluster) {
  TRY(apply_partition_habits(settings, cluster));
  if (const ConfigSetting* scratch = find_setting(settings, "JobScratch")) {
    if (!scratch->value.starts_with('/'))
      return scratch->refuse("must be a full path")
          .advise("Name a folder on a local disk, such as /local_scratch.");
    cluster.upkeep.scratch = scratch->value;
  }
  return {};
}

}  // namespace stoker
