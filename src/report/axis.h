// Where a plot's ticks go.
#pragma once

#include <string>
#include <vector>

namespace stoker {

inline constexpr double kRoundingError = 1e-9;

// From 0 to `end`, with a tick at each multiple of `step`.
struct Axis {
  std::string unit;
  double unit_size = 1;  // in the points' own units: seconds, bytes, watts
  double end = 1;        // in `unit`, like the step
  double step = 1;

  std::vector<double> ticks() const;
};

Axis time_axis(double seconds);
// Ends at the first tick that is not below `highest`.
Axis value_axis(double highest, std::string unit, double unit_size = 1);
// In the largest binary unit that fits, with `suffix` after it.
Axis bytes_axis(double highest, std::string_view suffix);

// The least of 1, 2 and 5 times a power of ten that is not below `least`.
double round_step(double least);

}  // namespace stoker
