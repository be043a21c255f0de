// A user's own CSV file of carbon intensity by the hour.
#pragma once

#include <vector>

#include "base/clock.h"
#include "base/result.h"

namespace stoker {

// Far above lignite's, so a larger number is a fault or in another unit.
inline constexpr double kMaxGramsPerKwh = 5000;

struct IntensityPeriod {
  Time from;
  Time to;
  double grams_per_kwh = 0;
};

// In order, and none overlaps another. A row holds until the next, for an hour at most. `path` is for errors.
Result<std::vector<IntensityPeriod>> parse_hourly_intensity(std::string_view text, std::string_view path);

}  // namespace stoker
