// How commands reach the engine.
#pragma once

#include "wire/engine_messages.h"

namespace stoker {

// Each call starts the engine if it is not running, and asks again if it dies before answering.
Result<std::vector<JobRecord>> list_queue(const ListQueue& query);
Result<std::vector<JobRecord>> list_history(const ListHistory& query);
// Inside a rehearsal, its virtual cluster.
Result<ClusterStatus> describe_cluster();

}  // namespace stoker
