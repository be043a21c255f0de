#pragma once

#include "base/result.h"
#include "model/job_request.h"

namespace stoker {

inline constexpr int kMaxRehearsalNodes = 10'000;

// Virtual nodes need namespaces for their names to resolve. Without them, an address is a name that needs no
// look-up.
enum class NodeNaming { Names, Addresses };

// The smallest virtual cluster that runs the request, whatever partition, GPU type or features it
// names. Where the request leaves memory open, a node has `machine_memory`.
Result<Cluster> shape_cluster(const JobRequest& request, MiB machine_memory, NodeNaming naming);

// The loopback address of the virtual node at that position.
std::string virtual_address(std::size_t position);

}  // namespace stoker
