// A request that is too big for the machine can still be tried on virtual nodes.
#pragma once

#include "model/job_request.h"

namespace stoker {

MiB machine_memory();

// On a cluster that somebody has described, Slurm's commands only give its verdict.
enum class Clusters { Any, BareMachine };

// Whether the engine's cluster could never hold the request, and one shaped to it would.
bool fits_only_virtual_nodes(const JobRequest& request, Clusters which);

}  // namespace stoker
