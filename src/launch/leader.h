// launch ─► srun ─► an agent on each node ─► its ranks
//
// srun cannot start the ranks itself: a job of one task, or with fewer CPUs than GPUs, has no room for them,
// and what each task sees of the GPUs depends on how they were asked for.
#pragma once

#include "launch/plan.h"

namespace stoker {

// Runs the ranks in the job that this process is in, through the srun and scontrol on PATH.
Result<> launch_ranks(LaunchRequest request);

}  // namespace stoker
