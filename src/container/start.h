// Becoming a program in a container, as under `enroot start`.
#pragma once

#include "container/devices.h"

namespace stoker::container {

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

// Returns only on failure.
Result<int> start(const StartOrder& order, GpuFinder ask_driver);

}  // namespace stoker::container
