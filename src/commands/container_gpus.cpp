#include "commands/container_gpus.h"

#include <array>

#include "engine/serve.h"
#include "meter/visible_gpus.h"

namespace stoker {

container::GpuChoice ask_driver() {
  const Environment environment = Environment::current();
  if (environment.get(kVirtualNodeVariable)) return std::vector<container::GpuDevice>{};
  const auto is_listed = [&](std::string_view name) { return environment.get(name).has_value(); };
  if (std::ranges::none_of(std::array{"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"},
                           is_listed))
    return std::nullopt;
  const Machine machine = look_at_hardware();
  if (machine.node.gpus.empty()) return std::nullopt;
  std::vector<container::GpuDevice> chosen;
  for (const Gpu& gpu : machine.node.gpus) {
    const std::array alone{NameableGpu{gpu.visible_index, {gpu.uuid}, gpu.model}};
    const std::string_view name =
        gpu.file.starts_with("/dev/dri/") ? "ROCR_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES";
    const auto names_it = [&](const std::string& item) {
      return !visible_to_cuda({{"CUDA_VISIBLE_DEVICES=" + item}}, alone).chosen.empty();
    };
    if (gpu.file.empty()) return std::nullopt;
    if (contains(chosen, gpu.file, &container::GpuDevice::file)) continue;
    if (!is_listed(name) || std::ranges::any_of(words(*environment.get(name), ","), names_it))
      chosen.push_back({gpu.visible_index, gpu.file});
  }
  return chosen;
}

}  // namespace stoker
