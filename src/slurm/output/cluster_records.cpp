#include "slurm/output/cluster_records.h"

#include <array>

#include "base/identity.h"
#include "slurm/billing.h"
#include "slurm/hostlist.h"
#include "slurm/names.h"
#include "slurm/output/node_state.h"
#include "slurm/output/tres.h"
#include "slurm/preempt_config.h"
#include "slurm/priority_config.h"
#include "slurm/quantities.h"

namespace stoker::output {
namespace {

using Setting = std::pair<std::string, std::string>;

const char* yes_no(bool value) { return value ? "YES" : "NO"; }

std::string access_list(std::string_view what, const Strings& allowed, const Strings& denied) {
  if (allowed.empty() && !denied.empty()) return fmt::format("Deny{}={}", what, join(denied, ","));
  return fmt::format("Allow{}={}", what, text_or(join(allowed, ","), "ALL"));
}

Setting memory_setting(std::string_view kind, std::optional<MiB> per_cpu, std::optional<MiB> per_node) {
  if (per_cpu) return {fmt::format("{}MemPerCPU", kind), std::to_string(*per_cpu)};
  return {fmt::format("{}MemPerNode", kind),
          per_node.value_or(0) > 0 ? std::to_string(*per_node) : "UNLIMITED"};
}

Setting default_memory(const JobDefaults& defaults) {
  return memory_setting("Def", defaults.memory_per_cpu, defaults.memory_per_node);
}

Setting max_memory(const JobDefaults& defaults) {
  return memory_setting("Max", defaults.max_memory_per_cpu, defaults.max_memory_per_node);
}

Setting gpu_defaults(const JobDefaults& defaults) {
  Strings parts;
  if (defaults.cpus_per_gpu) parts.push_back(fmt::format("DefCpuPerGPU={}", *defaults.cpus_per_gpu));
  if (defaults.memory_per_gpu) parts.push_back(fmt::format("DefMemPerGPU={}", *defaults.memory_per_gpu));
  return {"JobDefaults", or_null(join(parts, ","))};
}

Tres capacity(const Cluster& cluster, const Partition& partition) {
  Tres sum{.nodes = static_cast<int>(partition.nodes.size())};
  for (const int position : partition.nodes) {
    const Node& node = cluster.nodes.at(position);
    sum.cpus += node.cpus;
    sum.memory += node.memory;
    for (const Gpu& gpu : node.gpus) sum.add_gpus(gpu.type, 1);
    sum.shards += node_capacity(node).shards;
  }
  sum.billing = billing_of(sum, partition.billing, cluster.settings.billing_rule);
  return sum;
}

void add_once(Strings& names, std::string name) {
  if (!contains(names, name)) names.push_back(std::move(name));
}

std::string gres_types(const Cluster& cluster) {
  Strings names;
  for (const Node& node : cluster.nodes) {
    if (!node.gpus.empty()) add_once(names, "gpu");
    for (const Gres& gres : node.other_gres) add_once(names, std::string{cut(gres.name, ':').before});
  }
  return or_null(join(names, ","));
}

std::string accounted_tres(const Cluster& cluster) {
  Strings names{"cpu", "mem", "node", "billing"};
  for (const Node& node : cluster.nodes) {
    for (const Gpu& gpu : node.gpus) {
      add_once(names, "gres/gpu");
      if (!gpu.type.empty()) add_once(names, "gres/gpu:" + gpu.type);
    }
    if (node_capacity(node).shards > 0) add_once(names, "gres/shard");
  }
  return join(names, ",");
}

std::string enforcement(const Accounting& accounting) {
  if (!accounting.enforces_associations) return "none";
  return fmt::format("associations{}{}{}", accounting.enforces_limits ? ",limits" : "",
                     accounting.enforces_qos ? ",qos" : "", accounting.enforces_safely ? ",safe" : "");
}

const char* preempt_type(PreemptionRules::By by) {
  if (by == PreemptionRules::By::Nothing) return "(null)";
  return by == PreemptionRules::By::Qos ? "preempt/qos" : "preempt/partition_prio";
}

const char* priority_flags(BillingRule rule) {
  if (rule == BillingRule::Sum) return "";
  return rule == BillingRule::MaxTres ? "MAX_TRES" : "MAX_TRES_GRES";
}

}  // namespace

std::string show_node(const ClusterStatus& status, int position, const Host& host, const RecordStyle& style) {
  const Node& node = status.cluster.nodes.at(position);
  const NodeStatus& load = status.nodes.at(position);
  Strings partitions;
  Tres size = node_capacity(node);
  for (const Partition& partition : status.cluster.partitions) {
    if (!std::ranges::binary_search(partition.nodes, position)) continue;
    partitions.push_back(partition.name);
    // The dearest of those that have weights.
    size.billing =
        std::max(size.billing, billing_of(size, partition.billing, status.cluster.settings.billing_rule));
  }
  RecordWriter out{style};
  out.line("NodeName={} Arch={} CoresPerSocket={} ", node.name, host.architecture, node.cores_per_socket);
  out.line("CPUAlloc={0} CPUEfctv={1} CPUTot={1} CPULoad=N/A", load.cpus, node.cpus);
  out.line("AvailableFeatures={}", or_null(join(node.features, ",")));
  out.line("ActiveFeatures={}", or_null(join(node.features, ",")));
  out.line("Gres={}", or_null(format_node_gres(node)));
  if (style.details) {
    out.line("GresDrain={}", format_drained_gres(node, load));
    out.line("GresUsed={}", or_null(format_used_gres(node, load)));
  }
  out.line("NodeAddr={0} NodeHostName={0} Version={1}", node.name, kSlurmVersion);
  out.line("OS={} ", host.system);
  out.line("RealMemory={} AllocMem={} FreeMem=N/A Sockets={} Boards=1", node.memory, load.memory,
           node.sockets);
  out.line("State={} ThreadsPerCore={} TmpDisk={} Weight={} Owner=N/A MCS_label=N/A",
           upper(NodeState::of(node, load).full_name()), node.threads_per_core, node.tmp_disk, node.weight);
  if (!partitions.empty()) out.line("Partitions={} ", join(partitions, ","));
  out.line("BootTime=None SlurmdStartTime={}", style.base.date(status.started, "").text);
  out.line("LastBusyTime=Unknown ResumeAfterTime=None SuspendTime=INFINITE");
  out.line("CfgTRES={}", format_tres(size, Billing::Shown));
  out.line("AllocTRES={}", format_tres(node_load(node, load), Billing::Omitted));
  out.line("CurrentWatts=n/a AveWatts=n/a");
  if (const auto outage = outage_of(status, position)) {
    out.line("Reason={}{}", outage->reason,
             outage->by
                 ? fmt::format(" [{}@{}]", user_name(*outage->by), style.base.date(outage->since, "").text)
                 : "");
  }
  return std::move(out).finish();
}

std::string show_partition(const Cluster& cluster, const Partition& partition, const RecordStyle& style) {
  static constexpr auto kStates = std::to_array<std::string_view>({"UP", "DOWN", "DRAIN", "INACTIVE"});
  // What the partition only inherits from the cluster reads as unset.
  const auto own = [&](Setting (*setting)(const JobDefaults&)) {
    const bool is_inherited = setting(partition.defaults) == setting(cluster.settings.defaults);
    const auto [key, value] = setting(is_inherited ? JobDefaults{} : partition.defaults);
    return key + "=" + value;
  };
  Strings nodes;
  for (const int position : partition.nodes) nodes.push_back(cluster.nodes.at(position).name);
  const Tres size = capacity(cluster, partition);

  RecordWriter out{style};
  out.line("PartitionName={}", partition.name);
  out.line("AllowGroups={} {} {}", text_or(join(partition.allow_groups, ","), "ALL"),
           access_list("Accounts", partition.allow_accounts, partition.deny_accounts),
           access_list("Qos", partition.allow_qos, partition.deny_qos));
  out.line("AllocNodes=ALL Default={} QoS={}", yes_no(partition.is_default), text_or(partition.qos, "N/A"));
  out.line("DefaultTime={} DisableRootJobs=NO Exclusive={} GraceTime={} Hidden={}",
           partition.default_time ? format_limit(*partition.default_time) : "NONE",
           partition.whole_nodes ? "NODE" : "NO", partition.grace_time.count(), yes_no(partition.hidden));
  out.line("MaxNodes={} MaxTime={} MinNodes={} LLN=NO MaxCPUsPerNode={} MaxCPUsPerSocket=UNLIMITED",
           count_limit(partition.max_nodes).text, format_limit(partition.max_time), partition.min_nodes,
           count_limit(partition.max_cpus_per_node).text);
  out.line("Nodes={}", or_null(fold_hostlist(nodes)));
  out.line("PriorityJobFactor={} PriorityTier={} RootOnly=NO ReqResv={} OverSubscribe={}",
           partition.job_factor, partition.priority_tier, yes_no(partition.needs_reservation),
           partition.whole_nodes ? "EXCLUSIVE" : "NO");
  out.line("OverTimeLimit=NONE PreemptMode={}",
           preempt_mode_name(partition.preempt_mode.value_or(cluster.preemption.mode)));
  out.line("State={} TotalCPUs={} TotalNodes={} SelectTypeParameters=NONE",
           kStates.at(static_cast<std::size_t>(partition.state)), size.cpus, size.nodes);
  out.line("{}", own(gpu_defaults));
  out.line("{} {}", own(default_memory), own(max_memory));
  out.line("TRES={}", or_null(format_tres(size, Billing::Shown)));
  out.line_if_any("TRESBillingWeights", partition.billing.text);
  return std::move(out).finish();
}

std::string show_config(const ClusterStatus& status, const Host& host, const Style& style) {
  const Cluster& cluster = status.cluster;
  const ClusterSettings& settings = cluster.settings;
  const PrioritySettings& priority = cluster.priority;
  const std::vector<Setting> shown{
      {"AccountingStorageEnforce", enforcement(cluster.accounting)},
      {"AccountingStorageTRES", accounted_tres(cluster)},
      // Clients read this to learn whether sacct works.
      {"AccountingStorageType", "accounting_storage/slurmdbd"},
      {"AccountingStoreFlags", "job_comment"},
      {"BOOT_TIME", style.date(status.started, "").text},
      {"ClusterName", cluster.name},
      default_memory(settings.defaults),
      {"DependencyParameters", settings.kills_invalid_dependents ? "kill_invalid_depend" : "(null)"},
      {"EnforcePartLimits", !settings.refuses_over_limits    ? "NO"
                            : settings.needs_every_partition ? "ALL"
                                                             : "ANY"},
      {"FirstJobId", std::to_string(settings.first_job_id)},
      {"GresTypes", gres_types(cluster)},
      gpu_defaults(settings.defaults),
      {"JobRequeue", settings.requeues ? "1" : "0"},
      {"KillWait", fmt::format("{} sec", settings.kill_wait.count())},
      {"Licenses", or_null(join(settings.licenses, ","))},
      {"MailProg", settings.mail_program},
      {"MaxArraySize", std::to_string(settings.max_array_size)},
      {"MaxJobCount", std::to_string(settings.max_jobs)},
      max_memory(settings.defaults),
      {"MaxNodeCount", std::to_string(cluster.nodes.size())},
      {"MinJobAge", fmt::format("{} sec", settings.min_job_age.count())},
      {"MpiDefault", settings.default_mpi == "none" ? "(null)" : settings.default_mpi},
      {"OverTimeLimit", "0 min"},
      {"PreemptMode", std::string{preempt_mode_name(cluster.preemption.mode)}},
      {"PreemptType", preempt_type(cluster.preemption.by)},
      {"PreemptExemptTime", format_duration(cluster.preemption.exempt_time)},
      {"PriorityCalcPeriod", format_limit(priority.period)},
      {"PriorityDecayHalfLife", format_limit(priority.half_life)},
      {"PriorityFavorSmall", priority.favors_small ? "yes" : "no"},
      {"PriorityFlags", priority_flags(settings.billing_rule)},
      {"PriorityMaxAge", format_limit(priority.max_age)},
      {"PriorityType", priority.has_weights() ? "priority/multifactor" : "priority/basic"},
      {"PriorityUsageResetPeriod", std::string{reset_name(priority.reset)}},
      {"PriorityWeightAge", std::to_string(priority.age)},
      {"PriorityWeightFairShare", std::to_string(priority.fair_share)},
      {"PriorityWeightJobSize", std::to_string(priority.job_size)},
      {"PriorityWeightPartition", std::to_string(priority.partition)},
      {"PriorityWeightQOS", std::to_string(priority.qos)},
      {"PrivateData", "none"},
      {"SchedulerParameters", "(null)"},
      {"SchedulerType", "sched/backfill"},
      {"SelectType", "select/cons_tres"},
      {"SelectTypeParameters", fmt::format("CR_{}{}", settings.whole_cores ? "CORE" : "CPU",
                                           settings.shares_out_memory ? "_MEMORY" : "")},
      {"SlurmctldHost[0]", host.name},
      {"SLURM_CONF", or_null(cluster.config_file)},
      {"SLURM_VERSION", std::string{kSlurmVersion}},
  };
  std::string text = fmt::format("Configuration data as of {}\n", style.date(style.now, "").text);
  for (const auto& [key, value] : shown) {
    text += fmt::format("{:<23} = {}\n", key, style.for_terminal ? printable(value) : value);
  }
  return text + fmt::format("\nSlurmctld(primary) at {} is UP\n", host.name);
}

}  // namespace stoker::output
