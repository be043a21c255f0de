// Handing a job to a real Slurm's sbatch, once.
#pragma once

#include "backend/backend.h"
#include "backend/slurm/site.h"
#include "backend/slurm/store.h"

namespace stoker {

struct SlurmSubmitted {
  JobRecord job;  // as far as it is known without asking
  Strings remarks;
};

Result<SlurmSubmitted> submit_to_slurm(SlurmSite& site, const SlurmStore& store, Submission job);

// Says what went wrong and pauses, for longer each time. False once it has been tried for long enough, or on
// Ctrl-C.
class Patience {
 public:
  bool allows_another_try(const std::string& trouble);

 private:
  Steady::time_point started_ = Steady::now();
  Millis pause_ = 1s;
};

}  // namespace stoker
