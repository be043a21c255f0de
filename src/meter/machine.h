// This machine as a node.
#pragma once

#include "model/cluster.h"

namespace stoker {

struct MachineRoots {
  std::string sys = "/sys";
  std::string proc = "/proc";

  // With $STOKER_SYSFS standing in for /sys.
  static MachineRoots current();
};

struct Machine {
  Node node;
  Strings gpu_files;  // beside node.gpus: /dev/nvidia0, /dev/dri/renderD128, or empty when unknown
  Strings warnings;   // why a GPU is missing or of less use, with the next step
};

// Whatever a cgroup allows.
std::int64_t installed_bytes(const MachineRoots& roots);

// Loads NVIDIA's library, which starts threads and hangs on a wedged driver: call it in a process that can
// be given up.
Machine detect_machine(const MachineRoots& roots);
// For when that has hung.
Machine detect_machine_without_nvidia(const MachineRoots& roots);

}  // namespace stoker
