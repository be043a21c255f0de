#pragma once

#include <cstdint>
#include <limits>

#include "base/clock.h"

namespace stoker {

using JobId = std::uint32_t;
using MiB = std::int64_t;

inline constexpr std::int64_t kBytesPerMiB = std::int64_t{1} << 20;
inline constexpr int kNoLimit = std::numeric_limits<int>::max();
inline constexpr Minutes kUnlimitedTime{kNoLimit};

// Past these, input is refused at once.
inline constexpr std::size_t kMaxScriptBytes = 4 * kBytesPerMiB;
inline constexpr std::size_t kMaxArgumentBytes = kBytesPerMiB;
inline constexpr std::size_t kMaxHostNames = 1'000'000;
inline constexpr std::size_t kMaxArrayTasks = 1'000'000;
inline constexpr std::size_t kMaxQueuedJobs = 2'000'000;
inline constexpr int kMaxIncludeDepth = 16;
inline constexpr int kMaxNesting = 200;
inline constexpr int kMaxCpusPerNode = 65'535;
inline constexpr int kMaxGpusPerNode = 1'024;
inline constexpr std::size_t kMaxGpuTypesPerNode = 8;

}  // namespace stoker
