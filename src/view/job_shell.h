// A shell in a running job.
#pragma once

#include "backend/backend.h"

namespace stoker {

// The command that opens it, from this machine. `node` may be empty, a name, or a position among the job's
// nodes.
Result<Strings> shell_command(Backend& backend, const JobRecord& job, const std::string& node,
                              Strings command, bool has_terminal);

// Without the variables of a job that we may be in, which would steer srun.
Environment environment_for_shell();

// On the node, as that command's task: takes on the variables, folder and container of the job's own program,
// and becomes `command`, or the user's shell. Returns only on failure.
Result<int> become_shell(Strings command);

}  // namespace stoker
