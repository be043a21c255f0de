#include "model/sizes.h"

#include <fmt/core.h>

#include <array>

namespace stoker {
namespace {

std::string two_units(std::int64_t large, std::string_view large_unit, std::int64_t small,
                      std::string_view small_unit) {
  return small == 0 ? fmt::format("{} {}", large, large_unit)
                    : fmt::format("{} {} {} {}", large, large_unit, small, small_unit);
}

}  // namespace

std::string human_bytes(std::int64_t bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; amount >= 1024; amount /= 1024) ++unit;
  std::string number = fmt::format("{:.{}f}", amount, amount < 100 ? 1 : 0);
  if (number.ends_with(".0")) number.resize(number.size() - 2);
  return fmt::format("{} {}", number, kUnits.at(unit));
}

std::string human_duration(Millis duration) {
  const std::int64_t seconds = duration / 1s;
  if (duration < 1s) return fmt::format("{} ms", duration.count());
  if (duration < 10s) return fmt::format("{:.1f} s", std::chrono::duration<double>{duration}.count());
  if (duration < 1min) return fmt::format("{} s", seconds);
  if (duration < 1h) return two_units(seconds / 60, "min", seconds % 60, "s");
  if (duration < 24h) return two_units(seconds / 3600, "h", seconds / 60 % 60, "min");
  return two_units(seconds / 86400, "d", seconds / 3600 % 24, "h");
}

}  // namespace stoker
