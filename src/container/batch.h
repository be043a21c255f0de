// Becoming a batch script in a container, by the options that sbatch handed on.
#pragma once

#include "container/devices.h"

namespace stoker::container {

// Where something must be done afterwards, it waits for the script, and returns its status. Otherwise it
// returns only on failure.
Result<int> enter_as_batch(const std::string& script, const Strings& command, GpuFinder ask_driver);

}  // namespace stoker::container
