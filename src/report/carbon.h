// From energy to carbon, without a network.
#pragma once

#include <memory>

#include "base/flags.h"
#include "model/job_report.h"

namespace stoker {

// Where the electricity comes from.
class Grid {
 public:
  // By the flags below, or else `stoker.conf` in that folder, or else the time zone.
  static Result<Grid> locate(const std::string& config_folder, const CommandLine& line);

  // Without energy, it has no grams.
  Carbon carbon_of(std::span<const EnergySpan> energy) const;

 private:
  struct Intensity;
  std::shared_ptr<const Intensity> intensity_;
};

inline constexpr Flag kCountryFlag{"country", 0, "CODE", "the grid's country, such as FI or FIN"};
inline constexpr Flag kIntensityFlag{"intensity", 0, "GRAMS|FILE",
                                     "g CO2e per kWh, or a CSV file of them by the hour"};
inline constexpr Flag kPueFlag{"pue", 0, "FACTOR", "the data centre's overhead, from 1"};

}  // namespace stoker
