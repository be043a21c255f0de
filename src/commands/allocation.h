// How srun and salloc get at a job's keeper.
#pragma once

#include "base/signals.h"
#include "engine/home.h"
#include "slurm/options.h"
#include "wire/channel.h"

namespace stoker {

struct JoinedJob {
  JobRecord record;
  Channel keeper;

  // Ends a job that we hold, and returns when it has ended.
  void release(ExitStatus exit);
};

Result<JoinedJob> join_job(const Home& home, JobId id);

// Queues the request, and waits until it runs. A signal, or our death, cancels it. Empty after --test-only.
Result<std::optional<JoinedJob>> allocate(const Home& home, JobRequest request, const Options& options,
                                          SignalSource& signals);

}  // namespace stoker
