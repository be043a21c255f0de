// scontrol show node, partition and config.
#pragma once

#include "model/cluster.h"
#include "slurm/output/record.h"

namespace stoker::output {

// The machine that every node, virtual or not, runs on.
struct Host {
  std::string name;
  std::string architecture;
  std::string system;  // the kernel's name, release and version
};

// `position` is in the cluster's nodes.
std::string show_node(const ClusterStatus& status, int position, const Host& host, const RecordStyle& style);
std::string show_partition(const Cluster& cluster, const Partition& partition, const RecordStyle& style);
// Only the settings that mean something here.
std::string show_config(const ClusterStatus& status, const Host& host, const Style& style);

}  // namespace stoker::output
