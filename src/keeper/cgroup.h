// cgroup v2, inside the subtree that was delegated to the engine. Every path is a folder of the hierarchy.
#pragma once

#include "base/result.h"
#include "model/resources.h"

namespace stoker {

// Moves this process into a leaf of its own cgroup, which may then have limited children. Returns that
// cgroup. `membership` is the content of /proc/self/cgroup.
Result<std::string> claim_own_cgroup(const std::string& hierarchy, std::string_view membership);

// Makes it if need be.
Result<> limit_cgroup(const std::string& path, const NodeShare& share);
Result<> join_cgroup(const std::string& path);
bool has_run_out_of_memory(const std::string& path);

}  // namespace stoker
