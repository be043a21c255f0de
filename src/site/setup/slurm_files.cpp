#include "site/setup/slurm_files.h"

#include <set>

#include "base/files.h"
#include "slurm/hostlist.h"

namespace stoker {
namespace {

constexpr std::string_view kHeading =
    "# Written by stoker, which keeps your edits when it writes this again.\n";
constexpr SlurmRelease kFirstToDisableCgroups{24, 5};

std::string key_of_line(std::string_view line) { return lower(trim(cut(line, '=').before)); }

bool has_gpus(const NodeGroup& group) {
  return std::ranges::any_of(group.gpus, [](const GpuSet& set) { return set.count > 0; });
}

// The paths and the user are those of Debian's and Ubuntu's packages.
Strings own_settings(const SitePlan& plan) {
  Strings lines{"ClusterName=" + plan.name,
                "SlurmctldHost=" + plan.controller,
                "",
                "SlurmUser=slurm",
                "AuthType=auth/munge",
                "StateSaveLocation=/var/lib/slurm/slurmctld",
                "SlurmdSpoolDir=/var/lib/slurm/slurmd",
                "SlurmctldPidFile=/run/slurmctld.pid",
                "SlurmdPidFile=/run/slurmd.pid",
                "SlurmctldLogFile=/var/log/slurm/slurmctld.log",
                "SlurmdLogFile=/var/log/slurm/slurmd.log",
                "",
                "SelectType=select/cons_tres",
                "SelectTypeParameters=CR_Core_Memory",
                "ReturnToService=2",
                plan.has_cgroups ? "ProctrackType=proctrack/cgroup" : "ProctrackType=proctrack/linuxproc",
                plan.has_cgroups ? "TaskPlugin=task/cgroup,task/affinity" : "TaskPlugin=task/none",
                "# A login shell's small limit on locked memory would break InfiniBand in its jobs.",
                "PropagateResourceLimitsExcept=MEMLOCK"};
  if (std::ranges::any_of(plan.groups, has_gpus)) lines.emplace_back("GresTypes=gpu");
  return lines;
}

std::string gres_of_group(const NodeGroup& group) {
  Strings types;
  Strings items;
  for (const GpuSet& set : group.gpus) {
    if (set.count == 0 || contains(types, set.type)) continue;
    types.push_back(set.type);
    int count = 0;
    for (const GpuSet& other : group.gpus) count += other.type == set.type ? other.count : 0;
    items.push_back(fmt::format("gpu:{}{}{}", set.type, set.type.empty() ? "" : ":", count));
  }
  return items.empty() ? "" : " Gres=" + join(items, ",");
}

int cpus_of_group(const NodeGroup& group) {
  return group.sockets * group.cores_per_socket * group.threads_per_core;
}

// Without it, a job that names no memory takes all of a node's, and the other GPUs stand idle.
std::string default_memory(const SitePlan& plan, const PlannedPartition& partition) {
  if (lower(partition.more + join(plan.more_settings, " ")).find("defmemper") != std::string::npos) return "";
  const Strings listed = expand_hostlist(partition.nodes).value_or(Strings{});
  const std::set<std::string> members{listed.begin(), listed.end()};
  std::optional<MiB> least;
  for (const NodeGroup& group : plan.groups) {
    const auto is_member = [&](const std::string& name) { return members.contains(name); };
    if (std::ranges::none_of(expand_hostlist(group.names).value_or(Strings{}), is_member)) continue;
    const MiB share = std::max<MiB>(1, group.memory / std::max(1, cpus_of_group(group)));
    least = std::min(least.value_or(share), share);
  }
  return least ? fmt::format(" DefMemPerCPU={}", *least) : "";
}

std::string planned_slurm_conf(const SitePlan& plan) {
  std::string text{kHeading};
  Strings more = plan.more_settings;
  for (std::string& line : own_settings(plan)) {
    const auto theirs = std::ranges::find(more, key_of_line(line), key_of_line);
    if (theirs != more.end() && contains(line, '=')) {
      line = *theirs;
      more.erase(theirs);
    }
    text += line + '\n';
  }
  if (!more.empty()) text += fmt::format("\n{}\n", join(more, "\n"));
  text += '\n';
  for (const NodeGroup& group : plan.groups) {
    text += fmt::format(
        "NodeName={} CPUs={} Sockets={} CoresPerSocket={} ThreadsPerCore={} RealMemory={}{}{}\n", group.names,
        cpus_of_group(group), group.sockets, group.cores_per_socket, group.threads_per_core, group.memory,
        gres_of_group(group), group.is_elastic ? " State=CLOUD" : "");
  }
  for (const PlannedPartition& partition : plan.partitions) {
    text += fmt::format("PartitionName={} Nodes={}{}{}{}{}\n", partition.name, partition.nodes,
                        partition.is_default ? " Default=YES" : "", default_memory(plan, partition),
                        partition.more.empty() ? "" : " ", partition.more);
  }
  return text;
}

// Without it Slurm sets both vendors' variables, and ROCm would apply the one on top of the other.
std::string_view variables_flag(const GpuSet& set) {
  return base_name(set.files).starts_with("renderD") ? " Flags=amd_gpu_env" : " Flags=nvidia_gpu_env";
}

// The controller reads the lines of elastic nodes itself, and will not start if their flags differ.
bool mixes_elastic_vendors(const SitePlan& plan) {
  std::set<std::string_view> flags;
  for (const NodeGroup& group : plan.groups) {
    for (const GpuSet& set : group.gpus) {
      if (group.is_elastic && set.count > 0) flags.insert(variables_flag(set));
    }
  }
  return flags.size() > 1;
}

// AutoDetect would need a Slurm built against the vendor's library, and cannot serve cloud nodes.
std::string planned_gres_conf(const SitePlan& plan) {
  const bool is_mixed = mixes_elastic_vendors(plan);
  std::string text{kHeading};
  for (const NodeGroup& group : plan.groups) {
    for (const GpuSet& set : group.gpus) {
      if (set.count == 0) continue;
      text += fmt::format("NodeName={} Name=gpu{}{} File={}{}{}{}\n", group.names,
                          set.type.empty() ? "" : " Type=", set.type, set.files,
                          set.cores.empty() ? "" : " Cores=", set.cores,
                          is_mixed && group.is_elastic ? "" : variables_flag(set));
    }
  }
  return text;
}

std::string planned_cgroup_conf(const SitePlan& plan) {
  const std::string text{kHeading};
  if (plan.has_cgroups) return text + "ConstrainCores=yes\nConstrainDevices=yes\nConstrainRAMSpace=yes\n";
  if (plan.release >= kFirstToDisableCgroups) return text + "CgroupPlugin=disabled\n";
  return text + "# This Slurm wants a plug-in named, though it will never call it.\nCgroupPlugin=cgroup/v1\n";
}

}  // namespace

ConfigFiles slurm_files(const SitePlan& plan) {
  return {{"slurm.conf", planned_slurm_conf(plan)},
          {"gres.conf", planned_gres_conf(plan)},
          {"cgroup.conf", planned_cgroup_conf(plan)}};
}

MiB memory_for_jobs(MiB installed) {
  return installed - std::min(installed / 4, std::clamp<MiB>(installed / 20, 1024, MiB{16} * 1024));
}

}  // namespace stoker
