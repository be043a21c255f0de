// Becoming a task in a container, as under pyxis.
#pragma once

#include "container/devices.h"
#include "container/step_containers.h"

namespace stoker::container {

// Returns only on failure.
Result<int> enter(const Arrival& arrival, GpuFinder ask_driver);

}  // namespace stoker::container
