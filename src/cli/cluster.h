// What `stoker cluster` can do beside importing.
#pragma once

#include "cli/verbs.h"
#include "model/cluster.h"

namespace stoker {

extern const Verb kClusterInitVerb;
extern const Verb kClusterProbeVerb;
extern const Verb kClusterDoctorVerb;

// The one operand.
Result<std::string> cluster_folder_named(const CommandLine& line);
// "4 nodes, 16 GPUs"
std::string nodes_and_gpus(const Cluster& cluster);

}  // namespace stoker
