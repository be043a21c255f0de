// Making a cluster, bringing it in line with its folder, and deleting it. Each can be repeated after a crash.
#pragma once

#include "site/azure/preflight.h"

namespace stoker::azure {

// All that `deploy` sees to, in its order.
std::vector<Resource> standing_resources(const Cloud& cloud, std::string_view public_key);
// For each partition, the machine that the scheduler would make for its first node.
std::vector<Resource> first_nodes(const Cloud& cloud, std::string_view public_key);

enum class OnFailure { Delete, Keep };  // of a cluster that has never been ready

Result<> deploy(Cloud& cloud, const Preflight& checked, OnFailure on_failure);

Result<> tear_down(Cloud& cloud);

}  // namespace stoker::azure
