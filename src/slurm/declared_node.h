// From what the configuration says of a node to the node that jobs get.
#pragma once

#include "slurm/node_config.h"

namespace stoker {

// The node on paper, with Slurm's defaults for what is unsaid. Its CPUs are always sockets x cores x
// threads, and what is reserved for the system is already taken off.
Result<Node> virtual_node(const NodeDeclaration& declared);

// The node that stands for `machine`, which supplies what is unsaid. `gpu_files` are the device files
// of machine.gpus, as far as they are known.
Result<Node> real_node(NodeDeclaration declared, const Node& machine, std::span<const std::string> gpu_files);

}  // namespace stoker
