// What a real Slurm's sinfo says of its nodes' present state.
#pragma once

#include "model/overview.h"

namespace stoker::answers {

Strings sinfo_flags();
// In the order of their first lines.
std::vector<NodeView> read_sinfo(std::string_view text);

}  // namespace stoker::answers
