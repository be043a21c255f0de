// The cluster that `stoker cluster init` makes of some machines: one partition that has them all.
#pragma once

#include "site/setup/cloud_sizes.h"
#include "site/setup/config_folder.h"
#include "site/setup/host_probe.h"

namespace stoker {

struct InitRequest {
  std::string name;
  std::string controller;
  std::vector<ProbedHost> hosts;
  std::optional<SlurmRelease> release;  // absent: the oldest that the hosts have
  std::optional<bool> has_cgroups;      // absent: if every host has them
  bool checks_health = false;
};

std::vector<ProbedHost> hosts_of_size(const CloudSize& size, const Strings& names);

Result<ConfigFiles> first_files(const InitRequest& request, Strings& warnings);

// The cluster that the folder would describe after the update. It reads what the files include.
Result<Cluster> cluster_after(const std::string& folder, const FolderUpdate& update);

}  // namespace stoker
