// Parts of a node in a form that a test can compare at a glance.
#pragma once

#include "model/cluster.h"

namespace stoker {

// CPUS=SOCKETSxCORESxTHREADS
inline std::string cpu_shape(const Node& node) {
  return fmt::format("{}={}x{}x{}", node.cpus, node.sockets, node.cores_per_socket, node.threads_per_core);
}

// TYPE:VISIBLE_INDEX for each GPU, in brackets if it is virtual.
inline std::string gpu_shape(const Node& node) {
  Strings gpus;
  for (const Gpu& gpu : node.gpus) {
    const std::string text = fmt::format("{}:{}", gpu.type, gpu.visible_index);
    gpus.push_back(gpu.is_virtual ? "(" + text + ")" : text);
  }
  return join(gpus, " ");
}

}  // namespace stoker
