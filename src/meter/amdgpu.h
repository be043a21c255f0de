// AMD's GPUs, from sysfs alone: no ROCm library is needed.
#pragma once

#include "base/text.h"

namespace stoker {

// A card, a die of an MI250, or a partition of an MI300.
struct AmdGpu {
  std::string folder;    // of the PCI device, which partitions share
  int render_minor = 0;  // the N of /dev/dri/renderDN
  std::string model;
  std::string uuid;  // partitions share it too; may be empty
};

// In the order in which ROCR_VISIBLE_DEVICES counts them.
std::vector<AmdGpu> find_amd_gpus(const std::string& sys);

}  // namespace stoker
