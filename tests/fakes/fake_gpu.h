// What the fakes of the GPU runtime and of NCCL share.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

namespace fake {

// Results and time are owed until it is synchronised, as on a GPU.
struct Stream {
  std::int64_t owed_nanoseconds = 0;
  float* output = nullptr;
  std::vector<float> owed_sums;

  void deliver() {
    if (!owed_sums.empty()) std::memcpy(output, owed_sums.data(), owed_sums.size() * sizeof(float));
    owed_sums.clear();
  }
};

inline std::string setting(const char* name, const char* usual = "") {
  const char* value = std::getenv(name);
  return value != nullptr ? value : usual;
}

// Whether the variable's list, with commas, has this node.
inline bool lists_this_node(const char* name) {
  return ("," + setting(name) + ",").find("," + setting("SLURMD_NODENAME", "?") + ",") != std::string::npos;
}

}  // namespace fake
