// Azure's machine sizes, as Slurm's nodes.
#pragma once

#include "base/result.h"
#include "site/setup/slurm_files.h"

namespace stoker {

struct CloudSize {
  std::string name;  // Standard_ND96isr_MI300X_v5
  int cpus = 0;
  int threads_per_core = 1;
  double memory_gib = 0;  // as listed: the guest sees less
  GpuSet gpus;
  bool has_infiniband = false;
};

// One of the GPU sizes that we know, in any letter case, with or without Standard_.
Result<CloudSize> find_cloud_size(std::string_view name);

NodeGroup nodes_of_size(const CloudSize& size, std::string names);

}  // namespace stoker
