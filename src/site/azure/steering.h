// What an administrator does to nodes by hand. It all goes through Slurm, so that the two never disagree.
#pragma once

#include "site/azure/fleet.h"

namespace stoker::azure {

struct NodeOrder {
  Strings names;
  bool waits = true;
  bool ends_jobs = false;
};

Result<> resume_nodes(Fleet& fleet, const NodeOrder& order);
Result<> suspend_nodes(Fleet& fleet, const NodeOrder& order);

enum class Keeping { Add, Remove };
// On the scheduler. Returns the nodes that are now never suspended for being idle.
Result<Strings> keep_alive(Fleet& fleet, const Strings& names, Keeping keeping);

}  // namespace stoker::azure
