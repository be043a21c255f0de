#include "site/setup/first_plan.h"

#include <cctype>

#include "base/files.h"
#include "slurm/cluster_config.h"
#include "slurm/hostlist.h"

namespace stoker {
namespace {

constexpr SlurmRelease kOldestRelease{22, 5};

Result<> check_names(const InitRequest& request) {
  const auto refuse = [](std::string_view text, std::string_view what) {
    return fail("\"{}\" cannot be the name of {}", printable(text), what).exit_code(kExitMisuse);
  };
  if (!is_made_of(request.name, "-_"))
    return refuse(request.name, "a cluster").advise("Use letters, digits, - and _.");
  if (!is_made_of(request.controller, "-_.:()"))
    return refuse(request.controller, "the controller").advise("Give HOST, or HOST(ADDRESS).");
  for (const ProbedHost& host : request.hosts) {
    if (!is_made_of(host.node.names, "-_."))
      return refuse(host.node.names, "a node").advise("Use letters and digits, with - _ or . between them.");
  }
  return {};
}

Result<SlurmRelease> choose_release(const InitRequest& request, Strings& warnings) {
  std::optional<SlurmRelease> oldest = request.release;
  Strings without;
  bool differ = false;
  for (const ProbedHost& host : request.release ? std::span<const ProbedHost>{} : request.hosts) {
    if (!host.release) {
      without.push_back(host.node.names);
      continue;
    }
    differ = differ || (oldest && oldest != host.release);
    oldest = std::min(oldest.value_or(*host.release), *host.release);
  }
  const SlurmRelease release = oldest.value_or(kOldestRelease);
  const std::string number = fmt::format("{}.{:02}", release.year, release.month);
  if (release < kOldestRelease) {
    return fail("Slurm {} is too old: these files need 22.05 or later", number)
        .advise("Install a newer one. Debian 12 and Ubuntu 24.04 have it.");
  }
  if (differ)
    warnings.push_back(fmt::format("the hosts have different releases of Slurm; this is for {}", number));
  if (!without.empty()) {
    warnings.push_back(
        fmt::format("found no Slurm for {}, so this is for {}. Install slurm-wlm, or give --slurm",
                    fold_hostlist(without), number));
  }
  return release;
}

// Slurm takes a bare path, and gives the program no PATH. Each node is held to the ports that it has now.
std::string health_check_script(std::span<const ProbedHost> hosts) {
  std::map<int, Strings> names_by_ports;
  for (const ProbedHost& host : hosts) {
    if (host.infiniband_ports > 0) names_by_ports[host.infiniband_ports].push_back(host.node.names);
  }
  std::string options;
  for (auto& [ports, names] : names_by_ports) {
    std::ranges::sort(names, natural_less);
    options += " --infiniband " + shell_quote(fmt::format("{}={}", fold_hostlist(names), ports));
  }
  return fmt::format(
      "#!/bin/sh\n"
      "# Slurm's HealthCheckProgram: drains this node while it has a fault.\n"
      "export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\n"
      "exec stoker cluster doctor --drain --cluster \"$(dirname \"$0\")\"{}\n",
      options);
}

}  // namespace

std::vector<ProbedHost> hosts_of_size(const CloudSize& size, const Strings& names) {
  std::vector<ProbedHost> hosts;
  hosts.reserve(names.size());
  for (const std::string& name : names) {
    hosts.push_back({.node = nodes_of_size(size, name),
                     .has_cgroups = true,
                     .infiniband_ports = size.has_infiniband ? size.gpus.count : 0});
  }
  return hosts;
}

Result<ConfigFiles> first_files(const InitRequest& request, Strings& warnings) {
  TRY(check_names(request));
  SitePlan plan{.name = lower(request.name), .controller = request.controller};
  plan.release = TRY(choose_release(request, warnings));
  plan.groups = TRY(group_hosts(request.hosts));
  Strings names;
  Strings without_cgroups;
  for (const ProbedHost& host : request.hosts) {
    names.push_back(host.node.names);
    if (!host.has_cgroups) without_cgroups.push_back(host.node.names);
    for (const std::string& warning : host.warnings)
      warnings.push_back(fmt::format("{}: {}", names.back(), warning));
  }
  std::ranges::sort(names, natural_less);
  plan.partitions.push_back({.name = "main", .nodes = fold_hostlist(names), .is_default = true});
  plan.has_cgroups = request.has_cgroups.value_or(without_cgroups.empty());
  if (!plan.has_cgroups && !request.has_cgroups) {
    warnings.push_back(fmt::format(
        "found no cgroups under systemd on {}, so nothing will keep a job to its own CPUs, memory "
        "and GPUs. --cgroups yes overrules this",
        fold_hostlist(without_cgroups)));
  }
  if (request.checks_health)
    plan.more_settings = {"HealthCheckProgram=/etc/slurm/health-check", "HealthCheckInterval=300"};
  ConfigFiles files = slurm_files(plan);
  if (request.checks_health) files["health-check"] = health_check_script(request.hosts);
  return files;
}

Result<Cluster> cluster_after(const std::string& folder, const FolderUpdate& update) {
  return read_cluster({resolve(folder, "slurm.conf"), resolve(folder, "gres.conf")},
                      [&](const std::string& path) -> Result<std::string> {
                        for (const auto& [name, text] : update.merged) {
                          if (path == resolve(folder, name)) return text;
                        }
                        return read_file(path);
                      });
}

}  // namespace stoker
