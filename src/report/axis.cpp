#include "report/axis.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace stoker {
namespace {}  // namespace

double round_step(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const int factor : {1, 2, 5})
    if (factor * power >= least) return factor * power;
  return 10 * power;
}

std::vector<double> Axis::ticks() const {
  std::vector<double> ticks;
  for (int i = 0; i <= end / step + kRoundingError; ++i) ticks.push_back(i * step);
  return ticks;
}

Axis time_axis(double seconds) {
  Axis axis = seconds <= 180         ? Axis{"s", 1}
              : seconds <= 3 * 3600  ? Axis{"min", 60}
              : seconds <= 3 * 86400 ? Axis{"h", 3600}
                                     : Axis{"d", 86400};
  axis.end = seconds / axis.unit_size;
  axis.step = round_step(axis.end / 9);
  // Steps that divide the next unit.
  if (axis.unit == "h" && axis.step >= 5) axis.step *= 1.2;
  if (axis.unit_size <= 60 && axis.step == 20) axis.step = axis.end <= 120 ? 15 : 30;
  return axis;
}

Axis value_axis(double highest, std::string unit, double unit_size) {
  const double reach = highest > 0 ? highest / unit_size : 1;
  const double step = round_step(reach / 6);
  return {std::move(unit), unit_size, std::ceil(reach / step - kRoundingError) * step, step};
}

Axis bytes_axis(double highest, std::string_view suffix) {
  constexpr std::array kUnits{"KiB", "MiB", "GiB", "TiB"};
  std::size_t unit = 0;
  double size = 1024;
  for (; unit + 1 < kUnits.size() && highest >= 1024 * size; size *= 1024) ++unit;
  return value_axis(std::max(highest, size), fmt::format("{}{}", kUnits.at(unit), suffix), size);
}

}  // namespace stoker
