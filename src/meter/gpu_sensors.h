// The sensors of a job's GPUs. A search is absent when it could find nothing.
#pragma once

#include "meter/probe.h"
#include "meter/sensors.h"

namespace stoker {

// The key of a GPU that the job was given is its position there.
std::optional<SensorSearch> nvidia_search(const SensorPlan& plan);
std::optional<SensorSearch> amd_search(const SensorPlan& plan);

}  // namespace stoker
