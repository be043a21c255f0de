// A site's plan as the text of Slurm's own configuration files. Pure.
#pragma once

#include <map>

#include "model/cluster.h"

namespace stoker {

// GPUs of one type that are near the same cores.
struct GpuSet {
  std::string type;   // a100
  std::string files;  // /dev/nvidia[0-3]
  int count = 0;
  std::string cores;  // 0-23; empty: unknown

  bool operator==(const GpuSet&) const = default;
};

// Nodes that are alike.
struct NodeGroup {
  std::string names;  // a hostlist
  int sockets = 1;
  int cores_per_socket = 1;
  int threads_per_core = 1;
  MiB memory = 0;  // for jobs: the system's part is taken off already
  std::vector<GpuSet> gpus;
  bool is_elastic = false;  // State=CLOUD

  bool operator==(const NodeGroup&) const = default;
};

struct PlannedPartition {
  std::string name;
  std::string nodes;  // a hostlist
  bool is_default = false;
  std::string more;  // further Key=Value words
};

struct SitePlan {
  std::string name;
  std::string controller;
  SlurmRelease release;
  std::vector<NodeGroup> groups;
  std::vector<PlannedPartition> partitions;
  bool has_cgroups = true;
  // Lines for slurm.conf, before the nodes. A Key=Value takes the place of ours with that key.
  Strings more_settings;
};

using ConfigFiles = std::map<std::string, std::string>;  // by name

// slurm.conf, gres.conf and cgroup.conf.
ConfigFiles slurm_files(const SitePlan& plan);

// What is left of the memory that a kernel reports, once the system has its part.
MiB memory_for_jobs(MiB installed);

}  // namespace stoker
