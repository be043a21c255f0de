// stoker.conf: the settings that are stoker's own. Each feature reads the values of its keys.
#pragma once

#include "model/cluster.h"
#include "slurm/config_syntax.h"

namespace stoker {

inline constexpr std::string_view kSettingsFile = "stoker.conf";

// Every setting in the file, for find_setting. A key that no feature has is an error.
Result<std::vector<ConfigSetting>> read_settings(const std::string& path, const FileReader& read);

// Those of them that are about the engine's cluster.
Result<> apply_own_settings(std::span<const ConfigSetting> settings, Cluster& cluster);

}  // namespace stoker
