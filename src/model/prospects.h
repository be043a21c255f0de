// What stands between a waiting job and its start.
#pragma once

#include "model/job_record.h"

namespace stoker {

// One change to a request, and the start that the scheduler then gives it.
struct Alternative {
  std::string option;  // as sbatch takes it: --time=30:00
  Time start;
};

struct Prospects {
  std::vector<JobRecord> holders;  // anybody's jobs on the nodes that it could have
  Dependencies dependencies;
  std::vector<Alternative> alternatives;  // only those that start it sooner
  std::vector<WithheldGpu> withheld;      // that it could otherwise have
};

}  // namespace stoker
