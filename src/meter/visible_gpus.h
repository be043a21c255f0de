// Which GPUs a program would see, by the rules of CUDA and of ROCm. Pure.
#pragma once

#include "base/environment.h"

namespace stoker {

// Set where the GPU variables count GPUs that are only on paper.
inline constexpr std::string_view kVirtualNodeVariable = "STOKER_VIRTUAL_NODE";

// A GPU as a list can name it.
struct NameableGpu {
  std::optional<int> index;  // a MIG instance has none
  Strings ids;
  std::string model;
  bool is_default = true;  // whether it counts when there is no list
};

struct VisibleGpus {
  std::vector<std::size_t> chosen;  // positions among the candidates, in the program's order
  Strings notes;
};

// False when no driver need be asked.
bool may_see_nvidia(const Environment& environment);
bool may_see_amd(const Environment& environment);

VisibleGpus visible_to_cuda(const Environment& environment, std::span<const NameableGpu> gpus);
VisibleGpus visible_to_rocm(const Environment& environment, std::span<const NameableGpu> gpus);

}  // namespace stoker
