// The variables on their way from launch, through srun and an agent, to a rank. Pure.
#pragma once

#include "base/environment.h"
#include "launch/plan.h"

namespace stoker {

// JOB.STEP, if these are the variables of one of a step's several tasks, and not of a person's shell.
std::optional<std::string> step_with_siblings(const Environment& environment);

// What srun is started with. It takes many SLURM_* variables for options, and which ones changes with every
// version, so nearly all travel under other names. So does the plan.
Environment pack_for_agents(const LaunchPlan& plan, const Environment& own);

struct Briefing {
  LaunchPlan plan;
  int node = 0;
  Environment environment;  // the step's, with the job's variables back in place
};

Result<Briefing> unpack_briefing(const Environment& of_step);

// What the node's `process`th process is started with.
Environment process_environment(const Briefing& briefing, const Rendezvous& rendezvous, int process);

}  // namespace stoker
