// srun's part in a step: it asks the keeper for one, describes each task, and sees them to their end.
#pragma once

#include "base/signals.h"
#include "container/step_containers.h"
#include "slurm/options.h"
#include "wire/channel.h"

namespace stoker {

struct StepPlan {
  const Options& options;
  const JobRecord& job;
  StepRequest request;
  std::string work_dir;
  Strings command;
  Environment environment;  // with the job's variables
  container::StepContainers* containers = nullptr;
};

// The worst of the tasks' statuses.
Result<ExitStatus> run_step(StepPlan plan, Channel keeper, SignalSource& signals);

}  // namespace stoker
