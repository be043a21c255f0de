#include <array>

#include "base/console.h"
#include "base/files.h"
#include "cli/verbs.h"
#include "site/at_hand.h"
#include "site/twin.h"

namespace stoker {
namespace {

constexpr auto kClusterFlags = std::to_array<Flag>({
    {"on", 0, "SITE", "slurm, from this machine, or ssh://[USER@]HOST (or set STOKER_ON)"},
    {"replace", 0, "", "import again, keeping the folder's earlier files as NAME.~1~"},
});

Result<SiteShell> choose_site(const CommandLine& line) {
  const std::string on = line.value("on").value_or(variable("STOKER_ON").value_or("slurm"));
  // STOKER_ON=local says where jobs run, and is no reason not to look at the Slurm beside it.
  if (auto shell = reach_site(on == "local" && !line.has("on") ? "slurm" : on)) return shell;
  return misuse("cannot import from \"{}\"", on).advise("Give --on slurm or --on ssh://HOST.");
}

Result<int> import_site(const CommandLine& line, const std::string& folder) {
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
  std::int64_t gpus = 0;
  for (const Node& node : cluster.nodes) gpus += std::ssize(node.gpus);
  print("Wrote {} to {}: {}, {}, {}, {} QOS.\n", printable(cluster.name), printable(folder),
        counted(std::ssize(cluster.nodes), "node"), counted(gpus, "GPU"),
        counted(std::ssize(cluster.partitions), "partition"), cluster.accounting.qos.size());
  print("Try a script on it: stoker run --rehearse --cluster {} SCRIPT\n", printable(shell_quote(folder)));
  return 0;
}

Result<int> run_cluster(const CommandLine& line, Arguments) {
  if (line.operands.empty() || line.operands.front() != "import")
    return misuse("say what to do with a cluster: import DIR");
  if (line.operands.size() != 2 || line.operands.back().empty())
    return misuse("name one folder to write the cluster to");
  return import_site(line, line.operands.back());
}

}  // namespace

constexpr Verb kClusterVerb{"cluster",
                            "import [OPTIONS] DIR",
                            "Copy a Slurm site's nodes, partitions and limits to a folder.\n"
                            "Rehearsals with --cluster DIR then accept and refuse what the site would.",
                            "stoker cluster import --on ssh://login.example.org my-site",
                            kClusterFlags,
                            run_cluster};

}  // namespace stoker
