// What to measure, from the command line. Pure.
#pragma once

#include "base/clock.h"
#include "base/flags.h"

namespace stoker::fabric {

inline constexpr std::int64_t kMebibyte = 1 << 20;
inline constexpr std::int64_t kGibibyte = 1 << 30;
inline constexpr std::int64_t kElementBytes = sizeof(float);

struct Settings {
  std::int64_t first_bytes = 8;
  std::int64_t last_bytes = 8 * kGibibyte;
  int factor = 2;
  int gpus = 1;  // of each task
  int iterations = 20;
  int warm_ups = 5;
  bool out_of_place = true;
  bool tcp = false;
  bool pairs = true;
  Seconds patience{120};  // for any one step
  std::optional<double> expected;
  bool json = false;
  std::string png;
};

Result<Settings> settings_from(const CommandLine& line);

// In whole elements, and none above `most_bytes`. Never empty.
std::vector<std::int64_t> sizes_of(const Settings& settings, std::int64_t most_bytes);

}  // namespace stoker::fabric
