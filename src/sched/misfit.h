#pragma once

#include "model/job_record.h"
#include "sched/placement.h"

namespace stoker {

struct Misfit {
  // BadConstraints where Slurm refuses the job; PartitionNodeLimit or PartitionConfig where it queues it for
  // ever.
  Reason reason = Reason::BadConstraints;
  std::string explanation;  // a sentence a line: what does not fit, and what would
};

// For a want that does not fit the idle cluster.
Misfit explain_misfit(const Cluster& cluster, std::span<const NodeInventory> inventory, const Want& want);

}  // namespace stoker
