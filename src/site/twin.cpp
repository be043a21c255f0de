#include "site/twin.h"

#include <cstdio>
#include <set>

#include "base/files.h"
#include "site/backup.h"
#include "slurm/cluster_config.h"
#include "slurm/hostlist.h"
#include "slurm/site_config.h"

namespace stoker {
namespace {

// " Key=Value", or nothing when the value is empty or the usual one.
std::string setting(std::string_view key, std::string_view value, std::string_view usual = "") {
  if (value.empty() || value == usual) return "";
  const std::string plain = replace_all(replace_all(printable(value), "\\", "\\\\"), "#", "\\#");
  return contains(plain, ' ') ? fmt::format(" {}=\"{}\"", key, plain) : fmt::format(" {}={}", key, plain);
}

// `keys` is a list of Key, or of Key=USUAL.
std::string copy_settings(const Facts& facts, std::string_view keys) {
  std::string text;
  for (const std::string& item : words(keys)) {
    const auto [key, usual] = cut(item, '=');
    text += setting(key, facts[key], usual.value_or(""));
  }
  return text;
}

std::string line_of(std::string_view settings) {
  return settings.empty() ? "" : fmt::format("{}\n", trim(settings));
}

// The items of a list that begin with `prefix`.
std::string only(std::string_view list, std::string_view prefix) {
  Strings items = words(list, ",");
  std::erase_if(items, [&](const std::string& item) { return !item.starts_with(prefix); });
  return join(items, ",");
}

// Slurm shows as JobDefaults what its file has as DefCpuPerGPU and DefMemPerGPU.
std::string job_defaults(const Facts& facts) {
  std::string text = copy_settings(facts, "DefMemPerCPU DefMemPerNode MaxMemPerCPU MaxMemPerNode");
  for (const std::string& item : words(facts["JobDefaults"], ",")) {
    const auto [key, value] = cut(item, '=');
    if (key == "DefCpuPerGPU" || key == "DefMemPerGPU") text += setting(key, value.value_or(""));
  }
  return text;
}

std::string cluster_lines(const Facts& config) {
  std::string text = line_of(setting("ClusterName", config["ClusterName"])) + "SlurmctldHost=localhost\n";
  for (const std::string& key :
       words("SelectType SelectTypeParameters=NONE EnforcePartLimits=NO GresTypes Licenses MaxArraySize "
             "MaxJobCount MaxTasksPerNode JobRequeue=1 MpiDefault=none KillOnBadExit=0 "
             "JobSubmitPlugins CliFilterPlugins "
             "AccountingStorageType=accounting_storage/none AccountingStorageEnforce=none")) {
    text += line_of(copy_settings(config, key));
  }
  text += line_of(setting("AccountingStorageTRES", only(config["AccountingStorageTRES"], "gres/")));
  text += line_of(setting("PriorityFlags", only(config["PriorityFlags"], "MAX_TRES")));
  const std::string parameters = config["DependencyParameters"] + "," + config["SchedulerParameters"];
  if (!only(parameters, "kill_invalid_depend").empty()) text += "DependencyParameters=kill_invalid_depend\n";
  text += line_of(setting("SchedulerParameters", only(config["SchedulerParameters"], "default_gbytes")));
  for (const char* key : {"KillWait", "MinJobAge"})
    text += line_of(setting(key, cut(config[key], ' ').before));  // 30 sec
  return text + line_of(job_defaults(config));
}

// Without the sockets of gpu:a100:4(S:0,1).
std::string gres_of(const Facts& node) {
  std::string gres;
  for (const std::string_view piece : split(node["Gres"], '(')) gres += cut(piece, ')').after.value_or(piece);
  return gres;
}

std::string shape_of(const Facts& node) {
  const auto number = [&](std::string_view key) { return parse_number<std::int64_t>(node[key]).value_or(0); };
  const std::int64_t cpus = number("CPUTot");
  const std::int64_t cores = number("Sockets") * number("CoresPerSocket");
  // A site may declare CPUs that agree with no layout.
  const bool has_layout = cpus == cores || cpus == cores * number("ThreadsPerCore");
  std::string text = setting("CPUs", node["CPUTot"]);
  if (has_layout) text += copy_settings(node, "Sockets CoresPerSocket ThreadsPerCore");
  text += number("CoreSpecCount") > 0 ? setting("CoreSpecCount", node["CoreSpecCount"])
                                      : setting("CpuSpecList", node["CPUSpecList"]);
  text += copy_settings(node, "RealMemory MemSpecLimit=0 TmpDisk=0 Weight=1");
  text += setting("Gres", gres_of(node)) + setting("Features", node["AvailableFeatures"]);
  return node["State"].starts_with("FUTURE") ? text + " State=FUTURE" : text;
}

std::string fold_sorted(Strings names) {
  std::ranges::sort(names, natural_less);
  return fold_hostlist(names);
}

// A line for each description, with all the nodes that it is true of.
std::string node_lines(const std::map<std::string, Strings>& nodes_by_description) {
  Strings lines;
  for (const auto& [description, names] : nodes_by_description)
    lines.push_back(line_of(setting("NodeName", fold_sorted(names)) + description));
  std::ranges::sort(lines, natural_less);
  return join(lines, "");
}

std::string gres_conf(const Survey& survey) {
  std::map<std::string, Strings> holders;
  for (const Facts& node : survey.nodes) {
    // One that cannot be read is reported from slurm.conf, with its line.
    for (const GpuCount& gpus : read_node_gres({"Gres", gres_of(node)}).value_or(NodeGres{}).gpus) {
      if (gpus.count == 0) continue;
      holders[fmt::format(" Name=gpu{} Count={}", setting("Type", gpus.type), gpus.count)].push_back(
          node["NodeName"]);
    }
  }
  return "# Slurm does not show a GPU's Flags, so a job gets the variables of every vendor. To narrow them,\n"
         "# add Flags=nvidia_gpu_env or Flags=amd_gpu_env.\n" +
         node_lines(holders);
}

Result<std::string> partition_line(const Facts& partition, const std::set<std::string>& shown,
                                   Strings& gaps) {
  const std::string& name = partition["PartitionName"];
  Strings nodes = partition["Nodes"] == "ALL" ? Strings{shown.begin(), shown.end()}
                                              : TRY(expand_hostlist(partition["Nodes"]));
  const auto unseen = std::erase_if(nodes, [&](const std::string& node) { return !shown.contains(node); });
  if (unseen > 0) {
    gaps.push_back(fmt::format("Partition {} lacks {} that the site does not show.", name,
                               counted(static_cast<std::int64_t>(unseen), "node")));
  }
  const bool whole_nodes = partition["Exclusive"] == "NODE" || partition["OverSubscribe"] == "EXCLUSIVE";
  return line_of(setting("PartitionName", name) +
                 (nodes.empty() ? " Nodes=\"\"" : setting("Nodes", fold_sorted(std::move(nodes)))) +
                 copy_settings(partition,
                               "Default=NO Hidden=NO State=UP MaxTime DefaultTime=NONE MinNodes=0 MaxNodes "
                               "MaxCPUsPerNode PriorityTier=1 ReqResv=NO QoS AllowAccounts=ALL DenyAccounts "
                               "AllowQos=ALL DenyQos TRESBillingWeights") +
                 (whole_nodes ? " OverSubscribe=EXCLUSIVE" : "") + job_defaults(partition));
}

Result<std::string> slurm_conf(const Survey& survey, Strings& gaps) {
  std::map<std::string, Strings> by_shape;
  std::set<std::string> shown;
  for (const Facts& node : survey.nodes) {
    by_shape[shape_of(node)].push_back(node["NodeName"]);
    shown.insert(node["NodeName"]);
  }
  std::string text =
      fmt::format("# The twin of a cluster that runs Slurm {}, from `stoker cluster import`.\n",
                  printable(survey.config["SLURM_VERSION"]));
  text += cluster_lines(survey.config) + "\n" + node_lines(by_shape) + "\n";
  for (const Facts& partition : survey.partitions) text += TRY(partition_line(partition, shown, gaps));
  return text;
}

// Groups are often named after people, so the verdict is kept and the names are not.
bool is_closed(const Facts& partition, const Strings& groups) {
  const Strings allowed = words(partition["AllowGroups"], ",");
  const auto admits = [&](const std::string& group) { return group == "ALL" || contains(groups, group); };
  return partition["RootOnly"] == "YES" ||
         (!groups.empty() && !allowed.empty() && std::ranges::none_of(allowed, admits));
}

std::string site_conf(const Survey& survey) {
  Strings closed;
  for (const Facts& partition : survey.partitions) {
    if (is_closed(partition, survey.groups)) closed.push_back(partition["PartitionName"]);
  }
  std::string text = "# What slurm.conf cannot say: the release, the QOS, and what one user may use.\n";
  text += line_of(setting("SlurmVersion", survey.config["SLURM_VERSION"]));
  text += line_of(setting("ClosedPartitions", join(closed, ",")));
  text += line_of(setting("DefaultAccount", survey.default_account));
  for (const Facts& qos : survey.qos) {
    text += line_of(setting("QOS", qos["Name"]) + copy_settings(qos, "Priority=0 Flags") +
                    copy_settings(qos, kLimitKeys));
  }
  for (const Facts& association : survey.associations) {
    text += line_of(copy_settings(association, "Account Partition QOS") +
                    setting("DefaultQOS", association["Def QOS"]) + copy_settings(association, kLimitKeys));
  }
  return text;
}

Result<std::string> set_aside(const std::string& path) {
  std::string backup = backup_path(path);
  if (std::rename(path.c_str(), backup.c_str()) != 0) return fail_errno("cannot rename {}", path);
  return backup;
}

}  // namespace

Result<Twin> make_twin(const Survey& survey) {
  Twin twin{.gaps = survey.gaps};
  twin.files["slurm.conf"] = TRY(slurm_conf(survey, twin.gaps));
  twin.files["gres.conf"] = gres_conf(survey);
  twin.files["site.conf"] = site_conf(survey);
  auto cluster =
      read_cluster({"slurm.conf", "gres.conf", "site.conf"},
                   [&](const std::string& name) -> Result<std::string> { return twin.files[name]; });
  if (!cluster) return Failure{cluster.error()}.within("stoker cannot describe this site");
  twin.cluster = *std::move(cluster);
  for (const std::string& gap : twin.gaps) twin.files["site.conf"] += fmt::format("# {}\n", printable(gap));
  return twin;
}

Strings files_in_the_way(const std::string& folder) {
  Strings paths;
  for (const char* name : {"slurm.conf", "gres.conf", "site.conf"}) {
    if (std::string path = resolve(folder, name); is_taken(path)) paths.push_back(std::move(path));
  }
  return paths;
}

Result<Strings> save_twin(const Twin& twin, const std::string& folder) {
  TRY(make_folders(folder));
  Strings backups;
  for (const std::string& path : files_in_the_way(folder)) backups.push_back(TRY(set_aside(path)));
  // slurm.conf sorts last, so a folder that was left half written is not taken for a cluster.
  for (const auto& [name, text] : twin.files) TRY(replace_file(resolve(folder, name), text));
  return backups;
}

}  // namespace stoker
