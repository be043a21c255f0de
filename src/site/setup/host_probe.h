// What Slurm must be told about a machine, this one or another.
#pragma once

#include "meter/machine.h"
#include "site/setup/slurm_files.h"
#include "site/survey.h"

namespace stoker {

struct ProbedHost {
  NodeGroup node;
  std::optional<SlurmRelease> release;
  bool has_cgroups = false;
  int infiniband_ports = 0;  // that are active
  Strings warnings;
};

// All of it, as slurmd will see it, whatever cgroup we are in. It gives up on a driver that hangs.
Machine whole_machine(const MachineRoots& roots);

// Pure. GPUs that gres.conf cannot name are left out, with a warning.
NodeGroup node_of_machine(const Machine& machine, Strings& warnings);

// Like a SiteShell, but it also looks where daemons are installed.
Result<Answer> run_slurm_tool(Invocation invocation);
std::optional<SlurmRelease> installed_release();

ProbedHost probe_this_host();

// How a host tells of itself, in Key=Value lines.
std::string probe_as_text(const ProbedHost& host);
Result<ProbedHost> parse_probe(const std::string& text);

// [USER@]HOST[:PORT]. It gets a copy of stoker, as for --on ssh://.
Result<ProbedHost> probe_over_ssh(const std::string& address);

// Those that are alike become one group. Memory that differs by a little counts as the least.
Result<std::vector<NodeGroup>> group_hosts(std::span<const ProbedHost> hosts);

}  // namespace stoker
