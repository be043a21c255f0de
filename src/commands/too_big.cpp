#include "commands/too_big.h"

#include <unistd.h>

#include "engine/client.h"
#include "model/sizes.h"
#include "sched/admission.h"
#include "sched/rehearsal.h"

namespace stoker {
namespace {

bool could_hold(const Cluster& cluster, const JobRequest& request) {
  const auto admission = admit(cluster, take_inventory(cluster), request);
  return admission && !admission->wants.empty();
}

}  // namespace

MiB machine_memory() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / kBytesPerMiB; }

bool fits_only_virtual_nodes(const JobRequest& request, Clusters which) {
  const auto own = describe_cluster();
  if (!own || (which == Clusters::BareMachine && own->cluster.is_configured())) return false;
  const auto shaped = shape_cluster(request, machine_memory(), NodeNaming::Names);
  return shaped && !could_hold(own->cluster, request) && could_hold(*shaped, request);
}

}  // namespace stoker
