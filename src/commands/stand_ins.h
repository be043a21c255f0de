// The programs that a cluster has and a laptop lacks: `module` and the GPU vendors' tools. On virtual nodes
// stoker answers to their names, so that a script under `set -e` gets past them.
#pragma once

#include "base/flags.h"
#include "engine/home.h"

namespace stoker {

// Adds the vendors' tools to the folder in which the engine has linked `module`.
Result<> link_gpu_tools(const Home& home);

// The exit code, if `name` is one that stoker stands in for.
std::optional<int> act_as_stand_in(std::string_view name, Arguments arguments);

// A line for each GPU, since scripts count them, or the rows of a --query-gpu. No reading is made up.
std::string list_virtual_gpus(int count, Arguments arguments);

}  // namespace stoker
