// Recording a job from inside a real Slurm, with no privilege: a step on every node that overlaps the user's.
#pragma once

#include "backend/slurm/site.h"
#include "backend/slurm/store.h"

namespace stoker {

// From the batch script. Prints a line once every node records, and may return before that.
Result<> start_recorders(const SlurmSite& site, const SlurmStore& store, Millis interval);

// As the task of such a step, until the job ends. `run` is its folder in the store.
Result<> record_node(const SlurmSite& site, const SlurmStore& store, Millis interval, const std::string& run);

// How the batch script calls the first. Jobs may wait in the queue through an upgrade, so it must keep its
// meaning.
Strings recorder_command(const SlurmSite& site, const SlurmStore& store, Millis interval);

}  // namespace stoker
