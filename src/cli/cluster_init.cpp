#include <array>

#include "base/console.h"
#include "base/files.h"
#include "base/identity.h"
#include "cli/cluster.h"
#include "site/setup/first_plan.h"
#include "slurm/hostlist.h"
#include "slurm/site_config.h"

namespace stoker {
namespace {

constexpr auto kClusterInitFlags = std::to_array<Flag>({
    {"hosts", 0, "LIST", "probe these over ssh, in place of this machine: gpu[1-4],me@big:2222"},
    {"size", 0, "SIZE", "an Azure size, such as ND96isr_MI300X_v5, in place of this machine"},
    {"nodes", 0, "LIST", "the names of the nodes of that size"},
    {"name", 0, "NAME", "of the cluster (default: cluster)"},
    {"controller", 0, "HOST", "where slurmctld runs, or HOST(ADDRESS) (default: this machine)"},
    {"slurm", 0, "RELEASE", "write for this one, such as 24.11 (default: the one installed)"},
    {"cgroups", 0, "yes|no", "keep each job to its own CPUs, memory and GPUs (default: where possible)"},
    {"health-check", 0, "", "have Slurm run `stoker cluster doctor`, which drains a faulty node"},
    {"dry-run", 0, "", "show what would change, and write nothing"},
    {"replace", 0, "", "drop hand edits, keeping the earlier files as NAME.~1~"},
});

Result<Strings> names_given(const CommandLine& line, std::string_view flag) {
  Strings names;
  for (const GivenFlag& given : line.flags) {
    if (given.name != flag) continue;
    const auto listed = expand_hostlist(given.value.value_or(""));
    if (!listed) return Failure{listed.error()}.within(fmt::format("--{}", flag)).exit_code(kExitMisuse);
    if (listed->empty()) return misuse("--{} names no machine", flag).advise("Give a list such as gpu[1-4].");
    names.insert(names.end(), listed->begin(), listed->end());
  }
  return names;
}

Result<std::vector<ProbedHost>> hosts_asked_for(const CommandLine& line) {
  if (line.has("size") != line.has("nodes"))
    return misuse("--size and --nodes go together")
        .advise("For example: --size ND96asr_v4 --nodes gpu-[1-4]");
  if (!line.has("size") && !line.has("hosts")) return std::vector{probe_this_host()};
  std::vector<ProbedHost> hosts;
  if (const auto name = line.value("size")) {
    const auto size = find_cloud_size(*name);
    if (!size) return Failure{size.error()}.exit_code(kExitMisuse);
    hosts = hosts_of_size(*size, TRY(names_given(line, "nodes")));
    const auto release = line.has("slurm") ? std::nullopt : installed_release();
    for (ProbedHost& host : hosts) host.release = release;
  }
  for (const std::string& address : TRY(names_given(line, "hosts")))
    hosts.push_back(TRY(probe_over_ssh(address)));
  return hosts;
}

Result<InitRequest> read_init_request(const CommandLine& line) {
  InitRequest request{.name = line.value("name").value_or("cluster"),
                      .controller = line.value("controller").value_or(host_name()),
                      .checks_health = line.has("health-check")};
  if (const auto release = line.value("slurm")) {
    request.release = parse_release(*release);
    if (!request.release)
      return misuse("\"{}\" is not a release of Slurm", *release).advise("Give one such as --slurm 24.11.");
  }
  if (const auto answer = line.value("cgroups")) {
    if (lower(*answer) != "yes" && lower(*answer) != "no") return misuse("--cgroups takes yes or no");
    request.has_cgroups = lower(*answer) == "yes";
  }
  request.hosts = TRY(hosts_asked_for(line));
  return request;
}

Result<int> run_cluster_init(const CommandLine& line, Arguments) {
  const std::string folder = TRY(cluster_folder_named(line));
  Strings warnings;
  const ConfigFiles files = TRY(first_files(TRY(read_init_request(line)), warnings));
  for (const std::string& warning : warnings) remark("warning: {}", warning);
  const Strings foreign = foreign_files(folder, files);
  if (!foreign.empty() && !line.has("replace")) {
    return fail("{} already exists, and stoker did not write it", foreign.front())
        .advise("Name another folder, or add --replace, which keeps the old files as backups.");
  }
  const bool is_first = !exists(resolve(folder, "slurm.conf"));
  const FolderUpdate update =
      TRY(plan_update(folder, files, line.has("replace") ? HandEdits::Discard : HandEdits::Keep));
  const auto cluster = cluster_after(folder, update);
  if (!cluster) {
    return Failure{cluster.error()}
        .within("nothing was written, since the files would be wrong")
        .advise("If that comes of a hand edit, undo it, or drop them all with --replace.");
  }
  if (!is_first || line.has("dry-run")) {
    std::string diff = update.diff;
    print_text(printable_log(diff));
  }
  for (const std::string& note : update.remarks) remark("{}", note);
  if (line.has("dry-run")) return 0;
  for (const std::string& backup : TRY(apply_update(folder, update)))
    remark("kept the old file as {}", backup);
  print("{} {}: {}.\n", update.diff.empty() ? "Nothing to change in" : "Wrote", printable(folder),
        nodes_and_gpus(*cluster));
  if (is_first) print("Try it: stoker sandbox --cluster {}\n", printable(shell_quote(folder)));
  if (!update.diff.empty()) {
    print("Slurm needs these files in /etc/slurm on every machine, and then its daemons {}.\n",
          is_first ? "started" : "restarted");
  }
  return 0;
}

Result<int> run_cluster_probe(const CommandLine& line, Arguments) {
  if (!line.operands.empty()) return misuse("probe takes no operand");
  print_text(probe_as_text(probe_this_host()));
  return 0;
}

}  // namespace

constexpr Verb kClusterInitVerb{"cluster init",
                                "[OPTIONS] DIR",
                                "Write slurm.conf, gres.conf and cgroup.conf for a real Slurm.\n"
                                "Run again, it shows what changes, and keeps hand edits and a backup.",
                                "stoker cluster init --hosts 'gpu[1-4]' --health-check my-cluster",
                                kClusterInitFlags,
                                run_cluster_init};

constexpr Verb kClusterProbeVerb{
    "cluster probe",
    "",
    "Describe this machine to `stoker cluster init --hosts`. The form may change.",
    "stoker cluster probe",
    {},
    run_cluster_probe};

}  // namespace stoker
