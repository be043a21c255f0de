// Becoming a program in a container. These return only on failure, unless they say otherwise.
#pragma once

#include "container/devices.h"
#include "container/step_containers.h"

namespace stoker::container {

// As a task under pyxis.
Result<int> enter(const Arrival& arrival, GpuFinder ask_driver);

// As a batch script, by the options that sbatch handed on. Where something must be done afterwards, it waits
// for the script, and returns its status.
Result<int> enter_as_batch(const std::string& script, const Strings& command, GpuFinder ask_driver);

struct StartOrder {
  std::string container;  // a name, or a squashfs file
  Strings command;        // empty: the image's own
  Strings mounts;
  Strings variables;  // NAME or NAME=value
  Strings unshared;
  std::string rc;  // in place of the image's
  bool is_root = false;
  bool is_writable = false;
};

// As `enroot start`.
Result<int> start(const StartOrder& order, GpuFinder ask_driver);

}  // namespace stoker::container
