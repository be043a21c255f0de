#include <array>

#include "backend/backend.h"
#include "base/console.h"
#include "base/files.h"
#include "base/identity.h"
#include "cli/cluster.h"
#include "site/setup/doctor_report.h"
#include "site/setup/drain.h"
#include "slurm/hostlist.h"

namespace stoker {
namespace {

constexpr auto kClusterDoctorFlags = std::to_array<Flag>({
    {"cluster", 0, "DIR", "the folder with slurm.conf (default: Slurm's own)"},
    {"node", 0, "NAME", "which node this machine is (default: by its host name)"},
    {"user", 0, "LIST", "who must be able to open the GPUs (default: all who can log in)"},
    {"infiniband", 0, "N", "fewer active ports are a fault; NODES=N for some nodes only"},
    {"drain", 0, "", "drain the node for a fault, and resume it if the doctor drained it"},
    {"json", 0, "", "print JSON"},
});

Result<std::string> configuration_to_examine(const CommandLine& line) {
  const auto folder = line.value("cluster");
  const auto file = folder ? resolve(*folder, "slurm.conf") : find_slurm_conf();
  if (file && exists(*file)) return *file;
  return fail("there is no {}", file.value_or("slurm.conf in /etc/slurm"))
      .advise("Name its folder with --cluster, or write one with `stoker cluster init`.");
}

Result<int> ports_wanted(const CommandLine& line, const std::string& node) {
  int wanted = 0;
  for (const GivenFlag& given : line.flags) {
    if (given.name != "infiniband") continue;
    const std::string text = given.value.value_or("");
    const auto [first, second] = cut(text, '=');
    const int count = parse_number(second.value_or(first)).value_or(-1);
    const auto nodes = second ? expand_hostlist(first) : Strings{node};
    if (count < 0 || !nodes)
      return misuse("cannot read --infiniband {}", text).advise("Give a number of ports: 8, or gpu[1-4]=8.");
    if (contains(*nodes, node)) wanted = count;
  }
  return wanted;
}

Result<Strings> users_to_admit(const CommandLine& line) {
  // A health check has little time, and no user's groups are a reason to drain.
  if (!line.has("user")) return line.has("drain") ? Strings{} : ordinary_users();
  Strings users;
  for (const std::string& name : line.list("user")) {
    const auto uid = find_user(name);
    if (!uid) return misuse("there is no user \"{}\" on this machine", name);
    users.push_back(user_name(*uid));
  }
  return users;
}

Result<int> run_cluster_doctor(const CommandLine& line, Arguments) {
  if (!line.operands.empty())
    return misuse("doctor takes no operand").advise("Name a folder with --cluster, and a node with --node.");
  const std::string file = TRY(configuration_to_examine(line));
  const NodeConfiguration configuration =
      TRY(read_node_configuration(file, line.has("node") ? line.value("node") : variable("SLURMD_NODENAME")));
  const std::string node = configuration.node ? configuration.node->name : host_name();
  if (line.has("drain") && !configuration.node)
    return misuse("{} is not a node, so it cannot be drained", node);
  const int ports = TRY(ports_wanted(line, node));
  Examination seen = examine(configuration, TRY(users_to_admit(line)));
  seen.wanted_ports = ports;
  const std::vector<HealthFinding> findings = judge_node(seen);
  const Result<std::string> action = line.has("drain") ? drain_or_resume(file, node, findings) : "";
  print_text(line.has("json") ? health_as_json(node, findings, action.value_or(""))
                              : health_as_text(node, findings));
  if (!action) {
    return Failure{action.error()}
        .within(fmt::format("cannot drain or resume {}", node))
        .advise("That takes root, and a controller that answers.");
  }
  if (!action->empty()) remark("{} {}", *action, node);
  return contains(findings, Health::Fault, &HealthFinding::health) ? 1 : 0;
}

}  // namespace

constexpr Verb kClusterDoctorVerb{
    "cluster doctor",
    "[OPTIONS]",
    "Check this machine against Slurm's configuration, and say how to mend it.\n"
    "Exits 1 if it has a fault.",
    "stoker cluster doctor --infiniband 8",
    kClusterDoctorFlags,
    run_cluster_doctor};

}  // namespace stoker
