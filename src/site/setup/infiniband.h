// InfiniBand's ports, from sysfs.
#pragma once

#include "base/text.h"

namespace stoker {

struct InfinibandPort {
  std::string name;   // mlx5_0:1
  std::string state;  // ACTIVE, INIT or DOWN
  double gigabits = 0;

  bool is_active() const { return state == "ACTIVE"; }
};

// Without the Ethernet ports that the same driver lists there.
std::vector<InfinibandPort> read_infiniband_ports(const std::string& sys);

int count_active(std::span<const InfinibandPort> ports);

}  // namespace stoker
