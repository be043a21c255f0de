// A container's /dev, and the driver that its GPUs need.
#pragma once

#include <map>

#include "base/environment.h"
#include "container/mount.h"

namespace stoker::container {

struct GpuDevice {
  int index = 0;  // its number in CUDA_VISIBLE_DEVICES or ROCR_VISIBLE_DEVICES, outside
  std::string file;
};
// Absent: all that the machine has.
using GpuChoice = std::optional<std::vector<GpuDevice>>;

// Asks the driver which GPUs this process's variables name.
using GpuFinder = GpuChoice (*)();
// Those of the job that this process is in.
GpuChoice choose_gpus(GpuFinder ask_driver);

// All of `dev`, but for the GPUs that were not chosen.
Mounts device_mounts(const std::string& dev, const GpuChoice& gpus);
// A driver counts only the devices that it finds.
void renumber_gpus(Environment& environment, const std::string& dev, const GpuChoice& gpus);

// Where NVIDIA's images look for the driver's libraries.
inline constexpr std::string_view kDriverFolder = "/usr/local/nvidia/lib64";

bool has_nvidia_gpu(const std::string& dev, const GpuChoice& gpus);
// The files that a CDI spec brings in, by their paths in the container.
std::map<std::string, std::string> cdi_mounts(std::string_view spec);
// From the CDI specs in those folders, or else from where the loader would find the driver.
Mounts nvidia_driver_mounts(const Strings& cdi_folders, const Strings& library_folders,
                            std::string_view path);

}  // namespace stoker::container
