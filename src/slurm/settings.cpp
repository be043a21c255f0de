#include "slurm/settings.h"

#include "slurm/config_values.h"
#include "slurm/partition_habits.h"
#include "slurm/quantities.h"
#include "slurm/retention.h"

namespace stoker {
namespace {

constexpr std::string_view kOwnKeys =
    "AzureRegion CarbonIntensity CarbonIntensityFile Country PUE "
    "BatchPartitions DebugPartition DebugTime InteractivePartitions "
    "GpuIdleLimit GpuIdleWarning GpuIgnorePrograms "
    "JobScratch PurgeJobAfter PurgeRecordingAfter "
    "AzureIdentity AzureLoginUrl AzureManagementUrl AzureMetadataUrl AzureResourceGroup AzureSubscription "
    "Bastion CloudImage CloudName CloudNetwork CloudPartition CloudUser HomeGiB LoginSize RetryTime "
    "SchedulerSize SlurmSetting SshFrom SuspendTime ";

// These begin a line whose other keys are their own.
bool is_heading(const ConfigSetting& setting) {
  return setting.is("CloudPartition") || setting.is("CloudUser");
}

Result<std::optional<Seconds>> read_idle_time(const ConfigSetting* setting) {
  if (setting == nullptr || parse_time_limit(setting->value) == kUnlimitedTime) return std::nullopt;
  const auto time = parse_duration(setting->value);
  if (time > 0s) return time;
  return setting->refuse("must be a time above 0")
      .advise("Write minutes, or a time such as 1:30:00 or 0:45.");
}

Result<> apply_gpu_settings(std::span<const ConfigSetting> settings, Upkeep& upkeep) {
  const ConfigSetting* warning = find_setting(settings, "GpuIdleWarning");
  upkeep.idle_warning = TRY(read_idle_time(warning));
  upkeep.idle_limit = TRY(read_idle_time(find_setting(settings, "GpuIdleLimit")));
  if (upkeep.idle_limit && upkeep.idle_warning >= upkeep.idle_limit)
    return warning->refuse("must be shorter than GpuIdleLimit")
        .advise("Without it, jobs are warned half way.");
  if (const ConfigSetting* programs = find_setting(settings, "GpuIgnorePrograms"))
    upkeep.harmless_programs = words(programs->value, ", ");
  return {};
}

}  // namespace

Result<std::vector<ConfigSetting>> read_settings(const std::string& path, const FileReader& read) {
  const Strings keys = words(kOwnKeys);
  std::vector<ConfigSetting> settings;
  for (ConfigLine& line : TRY(read_config(path, read))) {
    if (is_heading(line.front())) line.resize(1);
    for (ConfigSetting& setting : line) {
      TRY(check_own_key(setting, keys, "The keys are"));
      if (is_heading(setting) && line.size() > 1)
        return setting.refuse("is not at the start of its line").advise("Give it a line of its own.");
      settings.push_back(std::move(setting));
    }
  }
  return settings;
}

Result<> apply_own_settings(std::span<const ConfigSetting> settings, Cluster& cluster) {
  TRY(apply_partition_habits(settings, cluster));
  TRY(apply_gpu_settings(settings, cluster.upkeep));
  TRY(read_retention(settings));
  if (const ConfigSetting* scratch = find_setting(settings, "JobScratch")) {
    if (!scratch->value.starts_with('/'))
      return scratch->refuse("must be a full path")
          .advise("Name a folder on a local disk, such as /local_scratch.");
    cluster.upkeep.scratch = scratch->value;
  }
  return {};
}

}  // namespace stoker
