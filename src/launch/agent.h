#pragma once

#include "base/result.h"

namespace stoker {

// The one task that launch has srun start on each node: it starts the node's ranks and watches them.
Result<int> serve_as_agent();

}  // namespace stoker
