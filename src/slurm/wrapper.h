// The batch script that a real Slurm is given in place of the user's. It starts the recorder, and then
// becomes the user's script: same process, same $0, same bytes. So signals, `wait` and the exit code are as
// without it.
#pragma once

#include "model/job_request.h"

namespace stoker {

struct RecorderCall {
  Strings command;     // which prints a line once it records
  std::string folder;  // for its errors, in ARRAY_ID/JOB_ID.log
};

std::string wrapper_script(const Submission& job, const RecorderCall& recorder);

// The job's flags, for sbatch. Its directives are in the wrapper, where the site's variables still override
// them.
Strings wrapper_flags(const Submission& job);

}  // namespace stoker
