#include <sys/wait.h>

#include <array>

#include "base/console.h"
#include "base/process.h"
#include "base/signals.h"
#include "cli/verbs.h"
#include "site/azure/deployment.h"
#include "site/azure/display.h"
#include "site/azure/steering.h"
#include "slurm/hostlist.h"

namespace stoker {
namespace {

using azure::Cloud;
using azure::Fleet;
using azure::Route;

constexpr auto kCloudFlags = std::to_array<Flag>({
    {"cluster", 'C', "DIR", "the folder with the cluster's stoker.conf (this one)"},
    {"json", 0, "", "plan, status: print JSON"},
    {"accept-terms", 0, "", "up, scale: accept the terms of the images"},
    {"keep", 0, "", "up: after a failure, keep what was made, to look into"},
    {"node-list", 'w', "NODES", "resume, suspend, keep-alive, reconcile: such as lab-gpu-[1-2]"},
    {"no-wait", 0, "", "resume, suspend: return once Slurm has been told"},
    {"force", 0, "", "suspend: even nodes that run jobs"},
    {"remove", 0, "", "keep-alive: let the nodes be suspended again"},
    {"user", 'l', "NAME", "ssh: log in as this CloudUser (the first)"},
    {"portal", 0, "[PORT]", "ssh: start `stoker web` there, and tunnel it to this port here (8642)"},
    {"yes", 'y', "", "down: do not ask"},
});

// One command at a time may change a cluster.
Result<Fd> take_charge(Cloud& cloud) {
  if (cloud.is_on_scheduler())
    return fail("this is the scheduler's copy of the folder")
        .advise("Run that where you ran `stoker cloud up`.");
  Fd turn = TRY(cloud.lock("_cluster", Cloud::Queueing::GiveUp));
  if (!turn) return fail("another stoker is changing this cluster").advise("Wait until it has finished.");
  return turn;
}

Result<int> cloud_plan(Cloud& cloud, const CommandLine& line) {
  TRY(cloud.roster.enrol(cloud.blueprint));
  const azure::Preflight checked = TRY(azure::preflight(cloud, azure::Terms::MustBeAccepted));
  cloud.roster.accelerated_sizes = checked.accelerated_sizes;
  cloud.roster.purchases = checked.purchases;
  const std::string key = cloud.public_key().value_or("(made by stoker cloud up)");
  const auto resources = azure::standing_resources(cloud, key);
  print_text(line.has("json")
                 ? azure::plan_json(checked, resources, azure::first_nodes(cloud, key), cloud.blueprint)
                 : azure::plan_text(checked, resources, cloud.blueprint));
  return checked.passes() ? 0 : 1;
}

Result<int> cloud_up(Cloud& cloud, const CommandLine& line) {
  const Fd turn = TRY(take_charge(cloud));
  TRY(cloud.roster.enrol(cloud.blueprint));
  azure::Preflight checked = TRY(azure::preflight(
      cloud, line.has("accept-terms") ? azure::Terms::WillBeAccepted : azure::Terms::MustBeAccepted));
  std::erase_if(checked.assurances, [](const auto& one) { return one.level == azure::Assurance::Level::Ok; });
  if (!checked.assurances.empty()) remark_text(trim(azure::assurance_lines(checked.assurances)));
  if (!checked.passes()) return fail("nothing was made or changed");
  TRY(azure::deploy(cloud, checked, line.has("keep") ? azure::OnFailure::Keep : azure::OnFailure::Delete));

  print("{} is ready, with Slurm {}. Log in with `stoker cloud ssh`", cloud.blueprint.name,
        printable(cloud.roster.slurm_version));
  if (!cloud.blueprint.has_bastion) print(", or `ssh USER@{}`", printable(cloud.roster.public_address));
  print(".\n");
  return 0;
}

Result<int> cloud_scale(Cloud& cloud, const CommandLine& line) {
  const bool is_up = cloud.roster.was_ready && !TRY(cloud.estate.machinery()).empty();
  if (!is_up && !cloud.is_on_scheduler())
    return fail("the cluster {} is not up", cloud.blueprint.name).advise("`stoker cloud up` makes it.");
  return cloud_up(cloud, line);
}

Result<int> cloud_down(Cloud& cloud, const CommandLine& line) {
  const Fd turn = TRY(take_charge(cloud));
  const std::string& name = cloud.blueprint.name;
  const std::vector<azure::Holding> holdings = TRY(cloud.estate.list(azure::kTaggedKinds));
  if (!holdings.empty() && !line.has("yes")) {
    for (const azure::Holding& holding : holdings) remark("{} {}", holding.kind->noun, holding.name);
    const std::string question =
        fmt::format("All these will be deleted, and the users' homes with them. Type {} to go on: ", name);
    if (ask_line(question) != name)
      return fail("nothing was deleted").advise("With --yes it is deleted unasked.");
  }
  TRY(azure::tear_down(cloud));
  print("{} has nothing in Azure.\n", name);
  return 0;
}

// The tunnel lasts as long as we do, so this waits rather than execs.
Result<int> run_attached(const Strings& argv) {
  SignalSource signals{SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGCHLD};
  const pid_t child = TRY(fork_child([&] {
    signals.unblock();
    return complain(
        fail("cannot run {}", argv.front()).because(exec_command(argv, Environment::current())).error());
  }));
  int status = 0;
  while (waitpid(child, &status, WNOHANG) != child) {
    if (const CaughtSignal caught = signals.wait(); caught.needs_passing_on()) kill(child, caught.number);
  }
  return ExitStatus::from_wait(status).shell_code();
}

Result<int> cloud_ssh(Cloud& cloud, const CommandLine& line) {
  const azure::Blueprint& blueprint = cloud.blueprint;
  Strings command{line.operands.begin() + 1, line.operands.end()};
  const bool to_scheduler = !command.empty() && command.front() == "scheduler";
  if (to_scheduler || (!command.empty() && command.front() == "login")) command.erase(command.begin());
  const std::string user = line.value("user").value_or(blueprint.members.front().name);
  if (!contains(blueprint.members, user, &azure::Member::name))
    return misuse("stoker.conf has no CloudUser={}", user)
        .advise("Add the line, and run `stoker cloud scale`.");
  if (to_scheduler && line.has("user"))
    return misuse("only the account {} may log in to the scheduler", azure::kCaretaker);

  Strings options;
  if (line.has("portal")) {
    const auto port = parse_number<std::uint16_t>(line.value("portal").value_or("8642"));
    if (port.value_or(0) == 0 || !command.empty())
      return misuse("--portal takes a port from 1 to 65535, and no command");
    // With a terminal, the portal ends when the connection does.
    options = {"-tt", "-o", "ExitOnForwardFailure=yes", "-L",
               fmt::format("127.0.0.1:{0}:127.0.0.1:{0}", *port)};
    command = {fmt::format("SSH_CONNECTION= exec /usr/local/bin/stoker web --port {}", *port)};
  }
  const Route route = TRY(Route::to(cloud));
  Strings argv = to_scheduler ? route.ssh(blueprint.scheduler().name, azure::kCaretaker, options)
                              : route.ssh(blueprint.login().name, user, options);
  argv.emplace_back("--");
  argv.insert(argv.end(), command.begin(), command.end());
  return run_attached(argv);
}

Result<int> cloud_status(Cloud& cloud, const CommandLine& line) {
  azure::CloudStatus status{wall_clock()};
  status.holdings =
      TRY(cloud.is_on_scheduler() ? cloud.estate.machinery() : cloud.estate.list(azure::kTaggedKinds));
  const auto ask_slurm = [&]() -> Result<> {
    const Route route = TRY(Route::to(cloud));
    Fleet fleet{cloud, route};
    status.nodes = TRY(fleet.survey(TRY(fleet.slurm_nodes())));
    status.past_hours = TRY(fleet.hours_of_deleted_machines());
    return {};
  };
  if (const Result<> asked = status.holdings.empty() ? Result<>{} : ask_slurm(); !asked) {
    status.trouble = asked.error().message;
    status.nodes = azure::standings_of({}, status.holdings, cloud.blueprint);
    remark("Slurm's side is unknown: {}", status.trouble);
  }
  print_text((line.has("json") ? azure::status_json : azure::status_text)(status, cloud.blueprint));
  return 0;
}

Result<Strings> named_nodes(const CommandLine& line) {
  if (!line.has("node-list")) return Strings{};
  auto names = expand_hostlist(line.value("node-list").value_or(""));
  if (!names || names->empty())
    return misuse("--node-list={} names no nodes", line.value("node-list").value_or(""))
        .advise("Write it as in lab-gpu-[1-2].");
  std::ranges::sort(*names, natural_less);
  names->erase(std::ranges::unique(*names).begin(), names->end());
  return names;
}

Result<> steer_on_scheduler(Fleet& fleet, const CommandLine& line, const Strings& names) {
  const std::string& action = line.operands.front();
  if (action == "reconcile") return fleet.reconcile(names);
  if (action == "refresh") return fleet.refresh();
  const std::vector<azure::SlurmNode> nodes = TRY(fleet.slurm_nodes());
  for (const std::string& name : names) {
    if (!contains(nodes, name, &azure::SlurmNode::name))
      return fail("the cluster has no node {}", name).advise("`stoker cloud status` lists them.");
  }
  const azure::NodeOrder order{names, !line.has("no-wait"), line.has("force")};
  if (action == "resume") return azure::resume_nodes(fleet, order);
  if (action == "suspend") return azure::suspend_nodes(fleet, order);
  const Strings kept =
      TRY(azure::keep_alive(fleet, names, line.has("remove") ? azure::Keeping::Remove : azure::Keeping::Add));
  print("Kept alive: {}\n", kept.empty() ? "none" : fold_hostlist(kept));
  return {};
}

// The scheduler has the locks and Slurm at hand, so from elsewhere the command is passed on to it.
Result<int> cloud_steer(Cloud& cloud, const CommandLine& line) {
  const std::string& action = line.operands.front();
  const Strings names = TRY(named_nodes(line));
  if (names.empty() && (action == "resume" || action == "suspend" || line.has("remove")))
    return misuse("name the nodes: --node-list '{}'",
                  cloud.blueprint.hostlist_of(cloud.blueprint.pools.front()));
  const Route route = TRY(Route::to(cloud));
  if (cloud.is_on_scheduler()) {
    Fleet fleet{cloud, route};
    TRY(steer_on_scheduler(fleet, line, names));
    return 0;
  }
  Strings remote{"sudo", "/usr/local/bin/stoker", "cloud", action};
  for (const GivenFlag& flag : line.flags) {
    if (flag.name != "cluster")
      remote.push_back(fmt::format("--{}{}{}", flag.name, flag.value ? "=" : "", flag.value.value_or("")));
  }
  Strings argv = route.ssh(cloud.blueprint.scheduler().name, azure::kCaretaker, {"-n"});
  argv.push_back(azure::command_text(remote));
  return run_attached(argv);
}

struct CloudAction {
  std::string_view name;
  std::string_view flags;
  Result<int> (*run)(Cloud&, const CommandLine&);
};
constexpr auto kCloudActions = std::to_array<CloudAction>({
    {"plan", "json", cloud_plan},
    {"up", "accept-terms keep", cloud_up},
    {"scale", "accept-terms", cloud_scale},
    {"ssh", "user portal", cloud_ssh},
    {"status", "json", cloud_status},
    {"resume", "node-list no-wait", cloud_steer},
    {"suspend", "node-list no-wait force", cloud_steer},
    {"keep-alive", "node-list remove", cloud_steer},
    {"reconcile", "node-list", cloud_steer},
    {"down", "yes", cloud_down},
    {"refresh", "", cloud_steer},  // the scheduler's part of `scale`
});

Result<int> run_cloud(const CommandLine& line, Arguments) {
  const std::string name = line.operands.empty() ? "" : line.operands.front();
  const auto* action = std::ranges::find(kCloudActions, name, &CloudAction::name);
  if (action == kCloudActions.end())
    return misuse(
        "say what to do: plan, up, scale, ssh, status, resume, suspend, keep-alive, reconcile or down");
  for (const GivenFlag& flag : line.flags) {
    if (flag.name != "cluster" && !contains(words(action->flags), flag.name))
      return misuse("cloud {} has no --{}", name, flag.name).advise("See `stoker cloud --help`.");
  }
  if (line.operands.size() > 1 && name != "ssh")
    return misuse("cloud {} takes no \"{}\"", name, line.operands[1])
        .advise("Name a folder with --cluster, and nodes with --node-list.");
  return action->run(*TRY(Cloud::open(line.value("cluster"))), line);
}

std::vector<VerbAction> cloud_actions() {
  std::vector<VerbAction> actions;
  for (const CloudAction& action : kCloudActions)
    actions.push_back({action.name, nullptr, words(fmt::format("cluster {}", action.flags))});
  return actions;
}

}  // namespace

constexpr Verb kCloudVerb{
    "cloud",
    "ACTION [OPTIONS]",
    "Run a Slurm cluster in Azure, whose nodes exist only while they have jobs.\n\n"
    "  plan        check sizes, quota, images and permissions, and list what would be made\n"
    "  up          make the network, the scheduler and the login node\n"
    "  scale       apply changes to the folder's files\n"
    "  ssh [login|scheduler] [-- COMMAND]\n"
    "  status      machines, hours and orphans\n"
    "  resume      start nodes now\n"
    "  suspend     delete their machines now\n"
    "  keep-alive  keep nodes although they are idle\n"
    "  reconcile   mend what Slurm and Azure disagree about, as the scheduler does every minute\n"
    "  down        delete it all\n\n"
    "The folder's stoker.conf describes the cluster:\n\n"
    "  CloudName=lab\n"
    "  AzureSubscription=00000000-0000-0000-0000-000000000000\n"
    "  AzureRegion=westus3\n"
    "  CloudPartition=gpu Size=Standard_ND96isr_MI300X_v5 MaxNodes=2 Mpi=yes\n"
    "  CloudUser=hpcadmin Key=~/.ssh/id_ed25519.pub Admin=yes",
    "stoker cloud plan --cluster lab && stoker cloud up --cluster lab",
    kCloudFlags,
    run_cloud,
    FlagOrder::Anywhere,
    SlurmOptions::None,
    cloud_actions};

}  // namespace stoker
