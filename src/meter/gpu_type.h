#pragma once

#include <string>
#include <string_view>

namespace stoker {

// A product's name as sites write it in --gres: "NVIDIA A100-SXM4-40GB" is a100.
std::string gpu_type_of(std::string_view model);

}  // namespace stoker
