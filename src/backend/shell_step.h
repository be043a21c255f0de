#pragma once

#include "backend/backend.h"

namespace stoker {

// Of the step that holds a person's shell. Its exit status says nothing of the job.
inline constexpr std::string_view kShellStepName = "stoker-shell";

// One task beside the job's own on that node, with all its GPUs there, which runs `stoker shell --inside`.
Strings shell_step(Strings srun, const AskShell& order);

}  // namespace stoker
