#pragma once

#include "base/result.h"
#include "base/text.h"

namespace stoker {

// Runs the command with an engine of its own and Slurm's names on PATH, and returns its status. By
// then every process that it caused is gone, and every file of that engine. `cluster` is a folder
// with a slurm.conf; without one the cluster is this machine.
Result<int> run_in_sandbox(const std::optional<std::string>& cluster, const Strings& command);

}  // namespace stoker
