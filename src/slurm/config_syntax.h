// The Key=Value syntax of slurm.conf, gres.conf and stoker.conf.
#pragma once

#include <functional>

#include "base/result.h"
#include "base/text.h"

namespace stoker {

using FileReader = std::function<Result<std::string>(const std::string& path)>;

struct ConfigSetting {
  std::string key;    // as written
  std::string value;  // without its quotes; may be empty
  std::string place;  // FILE:LINE

  bool is(std::string_view name) const { return equal_ignoring_case(key, name); }
  // "FILE:LINE: Key=Value: problem", to which the caller adds the fix.
  Failure refuse(std::string_view problem) const;
};

// The settings of one line and its continuations. Never empty: the first says what the line is about.
using ConfigLine = std::vector<ConfigSetting>;

// The lines of a file, with those of the files that it includes in their places. In an Include, %c
// stands for the last ClusterName seen, or else for `cluster_name`.
Result<std::vector<ConfigLine>> read_config(const std::string& path, const FileReader& read,
                                            std::string_view cluster_name = {});

// The last setting with that key, or null.
const ConfigSetting* find_setting(std::span<const ConfigSetting> settings, std::string_view key);
// Empty when the key is absent.
std::string value_in(const ConfigLine& line, std::string_view key);

}  // namespace stoker
