#include "cli/cluster.h"

#include <array>

#include "base/console.h"
#include "base/files.h"
#include "site/at_hand.h"
#include "site/twin.h"

namespace stoker {
namespace {

constexpr auto kClusterImportFlags = std::to_array<Flag>({
    {"on", 0, "SITE", "slurm, from this machine, or ssh://[USER@]HOST (or set STOKER_ON)"},
    {"replace", 0, "", "import again, keeping the folder's earlier files as NAME.~1~"},
});

Result<SiteShell> choose_site(const CommandLine& line) {
  const std::string on = line.value("on").value_or(variable("STOKER_ON").value_or("slurm"));
  // STOKER_ON=local says where jobs run, and is no reason not to look at the Slurm beside it.
  if (auto shell = reach_site(on == "local" && !line.has("on") ? "slurm" : on)) return shell;
  return misuse("cannot import from \"{}\"", on).advise("Give --on slurm or --on ssh://HOST.");
}

Result<int> run_cluster_import(const CommandLine& line, Arguments) {
  const std::string folder = TRY(cluster_folder_named(line));
  const SiteShell shell = TRY(choose_site(line));
  if (exists(folder) && !is_folder(folder))
    return fail("{} is not a folder", folder).advise("Name a new folder.");
  if (const Strings taken = files_in_the_way(folder); !taken.empty() && !line.has("replace")) {
    return fail("{} already exists", taken.front())
        .advise("Name another folder, or add --replace, which keeps the old files as backups.");
  }
  const Twin twin = TRY(make_twin(TRY(survey_site(shell))));
  for (const std::string& backup : TRY(save_twin(twin, folder))) remark("kept the old file as {}", backup);
  for (const std::string& gap : twin.gaps) remark("warning: {}", gap);

  const Cluster& cluster = twin.cluster;
  print("Wrote {} to {}: {}, {}, {} QOS.\n", printable(cluster.name), printable(folder),
        nodes_and_gpus(cluster), counted(std::ssize(cluster.partitions), "partition"),
        cluster.accounting.qos.size());
  print("Try a script on it: stoker run --rehearse --cluster {} SCRIPT\n", printable(shell_quote(folder)));
  return 0;
}

constexpr Verb kClusterImportVerb{"cluster import",
                                  "[OPTIONS] DIR",
                                  "Copy a Slurm site's nodes, partitions and limits to a folder.\n"
                                  "Rehearsals with --cluster DIR then accept and refuse what the site would.",
                                  "stoker cluster import --on ssh://login.example.org my-site",
                                  kClusterImportFlags,
                                  run_cluster_import};

// Those of import, which may also stand before it.
constexpr auto kClusterFlags = std::to_array<Flag>({{"on", 0, "SITE"}, {"replace"}});

std::vector<VerbAction> cluster_actions() {
  std::vector<VerbAction> actions;
  for (const Verb* verb : {&kClusterImportVerb, &kClusterInitVerb, &kClusterDoctorVerb, &kClusterProbeVerb})
    actions.push_back({*cut(verb->name, ' ').after, verb});
  return actions;
}

Result<int> run_cluster(const CommandLine& line, Arguments arguments) {
  for (const VerbAction& action : cluster_actions()) {
    if (line.operands.empty() || action.name != line.operands.front()) continue;
    Strings others{arguments.begin(), arguments.end()};
    others.erase(others.end() - std::ssize(line.operands));
    return run_verb(*action.verb, others);
  }
  return misuse("say what to do with a cluster: import DIR, init DIR or doctor");
}

}  // namespace

Result<std::string> cluster_folder_named(const CommandLine& line) {
  if (line.operands.size() == 1 && !line.operands.front().empty()) return line.operands.front();
  return misuse("name one folder to write the cluster to");
}

std::string nodes_and_gpus(const Cluster& cluster) {
  std::int64_t gpus = 0;
  for (const Node& node : cluster.nodes) gpus += std::ssize(node.gpus);
  return fmt::format("{}, {}", counted(std::ssize(cluster.nodes), "node"), counted(gpus, "GPU"));
}

constexpr Verb kClusterVerb{"cluster",
                            "import|init|doctor [OPTIONS]",
                            "Copy a Slurm site's shape, set Slurm up, or check a node.\n\n"
                            "  import DIR   copy a site's nodes, partitions and limits, for rehearsals\n"
                            "  init DIR     write Slurm's configuration for some machines\n"
                            "  doctor       check this machine against that configuration\n\n"
                            "Each has --help.",
                            "stoker cluster import --on ssh://login.example.org my-site",
                            kClusterFlags,
                            run_cluster,
                            FlagOrder::BeforeOperands,
                            SlurmOptions::None,
                            cluster_actions};

}  // namespace stoker
