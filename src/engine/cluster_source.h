// Where the cluster comes from: a folder with slurm.conf in it, or this machine alone.
#pragma once

#include <functional>

#include "base/result.h"
#include "meter/machine.h"
#include "slurm/retention.h"

namespace stoker {

// The cluster that `folder` describes or, when it has no slurm.conf, the unconfigured one. The node that
// bears this host's name, or "localhost", is real and the others are virtual. `this_machine` is called
// once if there is a real node, and otherwise not at all.
// With what stoker.conf adds.
Result<Cluster> load_cluster(const std::string& folder, const std::function<Machine()>& this_machine);

Result<Retention> load_retention(const std::string& folder);

// With every node virtual. `folder` must have a slurm.conf, or be one.
Result<Cluster> load_virtual_cluster(const std::string& folder);

}  // namespace stoker
