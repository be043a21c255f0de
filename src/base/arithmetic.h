// For counts that come from users, and are never negative.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace stoker {

constexpr std::int64_t divide_up(std::int64_t count, std::int64_t each) { return (count + each - 1) / each; }

// Stops growing far beyond anything real, with room left to add.
constexpr std::int64_t times(std::int64_t a, std::int64_t b) {
  constexpr std::int64_t kPlenty = std::int64_t{1} << 42;
  return b != 0 && a > kPlenty / b ? kPlenty : a * b;
}

constexpr int clamp_to_int(std::int64_t count) {
  return static_cast<int>(std::min<std::int64_t>(count, std::numeric_limits<int>::max()));
}

}  // namespace stoker
