#pragma once

#include "base/result.h"
#include "base/text.h"

namespace stoker {

// The command of each rank, from the file of srun --multi-prog. A line is RANKS PROGRAM ARGUMENTS, where
// RANKS is 0,2-3 or * for all that are left; %t stands for the rank and %o for its place among RANKS.
Result<std::vector<Strings>> read_multi_prog(std::string_view name, std::string_view text, int tasks,
                                             const Strings& more_arguments);

}  // namespace stoker
