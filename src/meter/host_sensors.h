// The machine's meters of CPU and memory energy: Cray's counters, or else RAPL.
#pragma once

#include "meter/probe.h"
#include "meter/sensors.h"

namespace stoker {

// What a look at the folders tells, without touching a driver.
struct HostMeters {
  std::optional<SensorSearch> search;
  std::string folder;  // of the meters, when there is a search
  std::optional<std::string> note;
};

HostMeters find_host_meters(const SensorPlan& plan);

}  // namespace stoker
