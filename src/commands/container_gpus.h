// The GPUs of a container outside our jobs: on a real Slurm, or by hand.
#pragma once

#include "container/devices.h"

namespace stoker {

// Those of the machine that this process's variables name.
container::GpuChoice ask_driver();

}  // namespace stoker
