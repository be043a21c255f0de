#pragma once

#include "slurm/config_syntax.h"

namespace stoker {

// Empty when the key is absent.
inline std::string value_in(const ConfigLine& line, std::string_view key) {
  const ConfigSetting* setting = find_setting(line, key);
  return setting != nullptr ? setting->value : "";
}

}  // namespace stoker
