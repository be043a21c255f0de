// What a real Slurm's sbatch prints when it is asked for --parsable.
#pragma once

#include "model/job_record.h"

namespace stoker::answers {

struct SbatchReply {
  std::optional<JobId> id;
  std::optional<std::string> cluster;
  Strings other_lines;
};

// ID or ID;CLUSTER. A site's wrapper may print more, and not pass --parsable on.
SbatchReply read_sbatch(std::string_view text);

}  // namespace stoker::answers
