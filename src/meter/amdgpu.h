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
  std::string pci_address;
};

// What gpu_metrics holds, or hwmon where it does not.
struct AmdReading {
  std::optional<std::int64_t> busy_percent;
  std::optional<std::int64_t> celsius;
  std::optional<double> watts;
  std::optional<double> joules;  // since the driver was loaded
};

// Nothing from an APU's formats, from revision 1.0, or from a file that is cut short.
AmdReading parse_gpu_metrics(std::string_view bytes);

// Whether any card is AMD's. Touches no driver.
bool has_amd_gpus(const std::string& sys);

// In the order in which ROCR_VISIBLE_DEVICES counts them.
std::vector<AmdGpu> find_amd_gpus(const std::string& sys);
// Every die of every MI250 in PCI order, even those that a device cgroup hides from ROCm.
std::vector<AmdGpu> find_mi250_dies(const std::string& sys);

// How many GPUs the card of `gpu` appears as. A device cgroup may hide some of them from `all`.
int count_partitions(const AmdGpu& gpu, std::span<const AmdGpu> all);
// The graphics of a laptop's or a desktop's CPU, whose power meter is the CPU's.
bool is_integrated(const AmdGpu& gpu);

}  // namespace stoker
