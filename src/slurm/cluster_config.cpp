#include "slurm/cluster_config.h"

#include "slurm/billing.h"
#include "slurm/partition_config.h"
#include "slurm/preempt_config.h"
#include "slurm/priority_config.h"
#include "slurm/site_config.h"

namespace stoker {
namespace {

// The keys that begin a line about something other than the whole cluster.
constexpr Vocabulary kSubjects{.used = "NodeName PartitionName NodeSet DownNodes", .skipped = "FrontendName"};
constexpr Vocabulary kInheritedKeys{.used =
                                        "DefMemPerCPU DefMemPerNode DefMemPerGPU DefCpuPerGPU MaxMemPerCPU "
                                        "MaxMemPerNode JobDefaults PreemptMode"};
constexpr Vocabulary kSelectParameters{
    .used = "CR_CPU CR_CPU_Memory CR_Core CR_Core_Memory CR_Socket CR_Socket_Memory CR_Memory",
    .skipped = "CR_LLN CR_Pack_Nodes CR_ONE_TASK_PER_CORE CR_CORE_DEFAULT_DIST_BLOCK"};

// Slurm's defaults, where those of the unconfigured machine are more generous.
constexpr int kSlurmMaxArraySize = 1'001;
constexpr int kSlurmMaxJobCount = 10'000;
constexpr int kMaxJobId = 67'108'863;
constexpr int kMaxKillWait = 65'533;

// The settings of the lines that are about the whole cluster.
Result<std::vector<ConfigSetting>> gather_settings(std::span<const ConfigLine> lines) {
  std::vector<ConfigSetting> settings;
  for (const ConfigLine& line : lines) {
    const ConfigSetting& first = line.front();
    for (const ConfigSetting& later : std::span{line}.subspan(1)) {
      if (kSubjects.uses(later.key)) {
        return later.refuse("must begin a line").advise("Move it to the front, or end the line before it.");
      }
    }
    if (kSubjects.uses(first.key) || first.is("FrontendName")) continue;
    const bool is_of_node = kNodeKeys.uses(first.key);
    if (is_of_node || (kPartitionKeys.uses(first.key) && !kInheritedKeys.uses(first.key))) {
      return first.refuse(fmt::format("belongs on a {} line", is_of_node ? "NodeName" : "PartitionName"))
          .advise("Move it there, or end the line above with a backslash.");
    }
    TRY(kSubjects.check_keys({first}));
    settings.insert(settings.end(), line.begin(), line.end());
  }
  return settings;
}

Result<> read_enforcement(const ConfigSetting& setting, ClusterSettings& settings) {
  const auto answer = read_yes_or_no(setting);
  settings.refuses_over_limits = answer ? *answer : TRY(read_choice(setting, {"NO", "ALL", "ANY"})) != "NO";
  settings.needs_every_partition = equal_ignoring_case(setting.value, "ALL");
  return {};
}

// Every kind of enforcement brings that of associations with it.
Accounting read_accounting(std::span<const ConfigSetting> given) {
  const ConfigSetting* setting = find_setting(given, "AccountingStorageEnforce");
  const Strings kinds = words(setting != nullptr ? lower(setting->value) : "", ", ");
  const auto any_of = [&](std::string_view names) {
    return std::ranges::any_of(words(names), [&](const std::string& name) { return contains(kinds, name); });
  };
  return {.enforces_associations = any_of("associations limits safe qos wckeys all 1 2"),
          .enforces_qos = any_of("qos all"),
          .enforces_limits = any_of("limits safe all 2"),
          .enforces_safely = any_of("safe all")};
}

SiteHabits read_habits(std::span<const ConfigSetting> given) {
  const auto value = [&](std::string_view key) {
    const ConfigSetting* setting = find_setting(given, key);
    return setting != nullptr ? setting->value : "";
  };
  return {
      .memory_is_in_gigabytes = contains(words(lower(value("SchedulerParameters")), ", "), "default_gbytes"),
      .filters_jobs = !value("JobSubmitPlugins").empty() || !value("CliFilterPlugins").empty(),
      .kills_on_bad_exit = value("KillOnBadExit") == "1",
      .local_scratch = value("TmpFS")};
}

Result<Upkeep> read_upkeep(std::span<const ConfigSetting> given) {
  Upkeep upkeep;
  for (const ConfigSetting& setting : given) {
    if (setting.is("Prolog")) upkeep.prolog = setting.value;
    if (setting.is("Epilog")) upkeep.epilog = setting.value;
    if (setting.is("PrologEpilogTimeout")) upkeep.patience = Seconds{TRY(read_limit(setting, 1))};
    if (setting.is("JobAcctGatherParams"))
      upkeep.ends_over_memory = contains(words(lower(setting.value), ", "), "overmemorykill");
  }
  return upkeep;
}

void read_licenses(const ConfigSetting& setting, ClusterSettings& settings) {
  settings.licenses.clear();
  settings.license_totals.clear();
  for (const std::string& license : words(setting.value, ",;| ")) {
    const std::size_t end = license.find_first_of(":*=");
    settings.licenses.push_back(license.substr(0, end));
    if (const auto total = end == license.npos ? 1 : parse_count(license.substr(end + 1)))
      settings.license_totals.push_back({"license/" + lower(settings.licenses.back()), *total});
  }
}

Result<> apply_to_settings(const ConfigSetting& setting, ClusterSettings& settings) {
  if (setting.is("EnforcePartLimits")) TRY(read_enforcement(setting, settings));
  if (setting.is("JobRequeue")) settings.requeues = TRY(read_yes_or_no(setting));
  if (setting.is("FirstJobId")) settings.first_job_id = TRY(read_number(setting, 1, kMaxJobId));
  if (setting.is("KillWait")) settings.kill_wait = Seconds{TRY(read_number(setting, 0, kMaxKillWait))};
  if (setting.is("MailProg")) settings.mail_program = setting.value;
  if (setting.is("MpiDefault")) settings.default_mpi = replace_all(lower(setting.value), "mpi/", "");
  if (setting.is("Licenses")) read_licenses(setting, settings);
  if (setting.is("MaxTasksPerNode")) settings.max_tasks_per_node = TRY(read_limit(setting, 1));
  if (setting.is("PriorityFlags")) settings.billing_rule = read_billing_rule(setting);
  // A site may allow more than stoker can hold. Its file still loads, and the job is what gets refused.
  if (setting.is("MaxArraySize")) {
    settings.max_array_size = std::min<int>(TRY(read_limit(setting, 0)), kMaxArrayTasks + 1);
  }
  if (setting.is("MaxJobCount"))
    settings.max_jobs = std::min<int>(TRY(read_limit(setting, 1)), kMaxQueuedJobs);
  if (setting.is("MinJobAge")) {
    const int age = TRY(read_limit(setting, 0));
    settings.min_job_age = Seconds{age > 0 ? age : kNoLimit};  // 0 keeps jobs for ever
  }
  if (setting.is("DependencyParameters") || setting.is("SchedulerParameters")) {
    settings.kills_invalid_dependents |= contains(words(lower(setting.value), ", "), "kill_invalid_depend");
  }
  return {};
}

Result<bool> selects_whole_nodes(std::span<const ConfigSetting> given) {
  const ConfigSetting* type = find_setting(given, "SelectType");
  if (type == nullptr) return false;
  ConfigSetting full = *type;
  if (!contains(full.value, '/')) full.value.insert(0, "select/");
  return TRY(read_choice(full, {"select/cons_tres", "select/cons_res", "select/linear",
                                "select/cray_aries"})) == "select/linear";
}

Result<ClusterSettings> read_settings(std::span<const ConfigSetting> given, bool whole_nodes) {
  ClusterSettings settings{
      .shares_out_memory = !whole_nodes, .max_array_size = kSlurmMaxArraySize, .max_jobs = kSlurmMaxJobCount};
  for (const ConfigSetting& setting : given) TRY(apply_to_settings(setting, settings));
  if (const ConfigSetting* parameters = find_setting(given, "SelectTypeParameters")) {
    Strings units = TRY(kSelectParameters.read_list(*parameters));
    std::erase_if(units, [](const std::string& item) { return !kSelectParameters.uses(item); });
    if (!units.empty()) {
      settings.whole_cores =
          std::ranges::none_of(units, [](auto& unit) { return unit.starts_with("cr_cpu"); });
      settings.shares_out_memory =
          std::ranges::any_of(units, [](auto& unit) { return unit.ends_with("_memory"); });
    }
  }
  settings.defaults = TRY(read_job_defaults(given, {}));
  return settings;
}

}  // namespace

Result<Cluster> read_cluster(const ClusterFiles& files, const FileReader& read, const NodeMaker& make_node) {
  const auto lines = TRY(read_config(files.slurm_conf, read));
  const auto given = TRY(gather_settings(lines));
  const bool whole_nodes = TRY(selects_whole_nodes(given));
  const ConfigSetting* name = find_setting(given, "ClusterName");

  Cluster cluster{.config_file = files.slurm_conf};
  cluster.name = name != nullptr && !name->value.empty() ? lower(name->value) : kDefaultClusterName;
  cluster.settings = TRY(read_settings(given, whole_nodes));

  cluster.accounting = read_accounting(given);
  cluster.priority = TRY(read_priority(given));
  cluster.habits = read_habits(given);
  cluster.preemption = TRY(read_preemption(given));
  cluster.upkeep = TRY(read_upkeep(given));

  GresConfig gres;
  if (files.gres_conf) gres = TRY(GresConfig::read(TRY(read_config(*files.gres_conf, read, cluster.name))));
  const auto declared = TRY(read_nodes(lines, gres));
  if (std::ranges::all_of(declared, &NodeDeclaration::is_future)) {
    return fail("{} declares no node that can run jobs", files.slurm_conf)
        .advise("Add one. NodeName=localhost is this machine.");
  }

  cluster.partitions = TRY(read_partitions(lines, declared, cluster.settings.defaults));
  if (cluster.partitions.empty()) {
    return fail("{} declares no partition", files.slurm_conf)
        .advise("Add one, such as: PartitionName=main Nodes=ALL Default=YES");
  }
  for (Partition& partition : cluster.partitions) partition.whole_nodes |= whole_nodes;
  if (files.site_conf) TRY(read_site(TRY(read_config(*files.site_conf, read, cluster.name)), cluster));

  for (const NodeDeclaration& node : declared) {
    if (!node.is_future()) cluster.nodes.push_back(TRY(make_node(node)));
  }
  if (!cluster.release && contains(cluster.nodes, false, &Node::is_virtual))
    TRY(check_preemption(lines, cluster.preemption));
  return cluster;
}

}  // namespace stoker
