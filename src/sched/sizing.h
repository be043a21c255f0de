// What a request's options come to together, before any node is looked at.
#pragma once

#include "base/result.h"
#include "sched/demand.h"

namespace stoker {

// The request with a partition's defaults filled in.
Result<Demand> make_demand(const Resources& asked, const Partition& partition);

// At its smallest, on nodes of any size. `node_memory` is what a demand for all of it comes to.
Tres smallest_size(const Demand& demand, MiB node_memory);

}  // namespace stoker
