#include "site/azure/fleet.h"

#include <deque>

#include "base/console.h"
#include "base/files.h"
#include "base/process.h"
#include "site/azure/parcel.h"
#include "slurm/quantities.h"

namespace stoker::azure {
namespace {

constexpr std::size_t kMostAtOnce = 100;
constexpr Minutes kJoinPatience = 3min;
constexpr std::size_t kLongestReason = 300;

void log_for(const std::string& node, std::string_view text) {
  remark("{} {}: {}", format_date(wall_clock()), node, text);
}

// A process for each, since each mostly waits.
Result<> for_each_at_once(const Strings& names, const std::function<Result<>(const std::string&)>& work) {
  std::deque<pid_t> children;
  int failures = 0;
  const auto reap = [&] {
    failures += wait_for(children.front()).succeeded() ? 0 : 1;
    children.pop_front();
  };
  for (const std::string& name : names) {
    if (children.size() == kMostAtOnce) reap();
    children.push_back(TRY(fork_child([&] {
      const Result<> done = work(name);
      if (!done) log_for(name, trim(done.error().message + "\n" + done.error().advice));
      return done ? 0 : 1;
    })));
  }
  while (!children.empty()) reap();
  if (failures > 0) return fail("it did not work for {}", counted(failures, "node"));
  return {};
}

}  // namespace

Result<std::vector<SlurmNode>> Fleet::slurm_nodes() const {
  const Answer answer = TRY(route_.run_on_scheduler(node_query()));
  if (!answer.exit.succeeded()) return fail("Slurm does not answer: {}", trim(answer.errors));
  return parse_nodes(answer.output);
}

Result<std::optional<SlurmNode>> Fleet::slurm_node(const std::string& name) const {
  const std::vector<SlurmNode> nodes = TRY(slurm_nodes());
  const auto found = std::ranges::find(nodes, name, &SlurmNode::name);
  return found == nodes.end() ? std::nullopt : std::optional{*found};
}

Result<> Fleet::scontrol(const Strings& arguments) const {
  Strings argv{"scontrol"};
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  const Answer answer = TRY(route_.run_on_scheduler(argv));
  if (answer.exit.succeeded()) return {};
  return fail("{}: {}", join(argv, " "), trim(answer.errors + answer.output));
}

Result<double> Fleet::hours_of_deleted_machines() const {
  return past_hours(
      TRY(route_.run_on_scheduler({"cat", fmt::format("{}/private/events", kSchedulerFolder)})).output);
}

void Fleet::note(std::string_view event, const std::string& name) const {
  if (const auto log = open_log(cloud_.private_path("events"), false, 0600))
    std::ignore = write_all(log->get(), fmt::format("{} {} {}\n", unix_seconds(wall_clock()), event, name));
}

Result<std::vector<NodeStanding>> Fleet::survey(std::span<const SlurmNode> nodes) {
  std::vector<NodeStanding> standings = standings_of(nodes, TRY(cloud_.estate.machinery()), cloud_.blueprint);
  for (NodeStanding& node : standings) {
    if (node.machine() != nullptr && node.slurm && node.slurm->is("not_responding"))
      node.is_stopped = !TRY(cloud_.estate.is_running(node.name));
  }
  return standings;
}

// Slurm is asked last: Azure may keep us waiting for minutes, and only Slurm's side changes meanwhile.
Result<NodeStanding> Fleet::look_at(const std::string& name) {
  NodeStanding node{name};
  node.holdings = TRY(cloud_.estate.machinery(name));
  node.is_stopped = node.machine() != nullptr && !TRY(cloud_.estate.is_running(name));
  node.slurm = TRY(slurm_node(name));
  return node;
}

// Slurm requeues its jobs.
Result<> Fleet::set_down(const std::string& name, std::string_view why) const {
  const std::string reason = replace_all(join(words(why), " "), "\"", "'").substr(0, kLongestReason);
  return scontrol(
      {"update", "NodeName=" + name, "State=DOWN", fmt::format("Reason={}{}", kOurReason, reason)});
}

Result<> Fleet::delete_machine(const std::string& name) {
  TRY(cloud_.estate.raze(name));
  note("down", name);
  log_for(name, "deleted");
  return {};
}

Result<> Fleet::start(const std::string& name) {
  const std::optional<Host> host = cloud_.blueprint.find_host(name);
  if (!host) return fail("stoker.conf has no such node");
  const auto barred = barred_until(read_file(cloud_.private_path("events")).value_or(""), name);
  if (barred > wall_clock()) {
    return fail(
        "its last machines did not join, as the log says. The next try is after {}, or `stoker cloud scale`",
        format_date(*barred));
  }
  log_for(name, "starting");
  if (!TRY(cloud_.estate.has_machine(name))) TRY(cloud_.build(*host));
  note("up", name);
  Result<> joined = join_to_slurm(*host);
  note(joined ? "pardon" : "dud", name);
  return joined;
}

Result<> Fleet::join_to_slurm(const Host& host) {
  const std::string& name = host.name;
  std::optional<SlurmNode> node;
  // A controller that is being restarted is no reason to give up.
  const auto is_awaited = [&] {
    const auto seen = slurm_node(name);
    if (seen) node = *seen;
    return !seen || (node && node->is("powering_up") && !node->is("down"));
  };
  TRY(route_.await_first_boot(host, [&]() -> Result<> {
    if (!is_awaited()) return fail("Slurm no longer waits for it");
    if (!cloud_.estate.is_running(name).value_or(true))
      return fail("Azure took the machine back while it booted");
    return {};
  }));
  TRY(route_.deliver_parcel(host, Route::Arrival::New));
  if (!TRY(keep_trying(kJoinPatience, [&] { return !is_awaited(); }))) {
    Strings argv = route_.ssh(name);
    argv.emplace_back("sudo tail -n 2 /var/log/slurm/slurmd.log");
    return fail("slurmd did not join: {}", TRY(run_program({argv})).output);
  }
  // Such as one with fewer GPUs or less memory than it should have. It would bill and run nothing.
  if (node && node->is("invalid_reg")) return fail("Slurm does not take it: {}", node->reason);
  log_for(name, node ? node->summary() : "gone");
  return {};
}

Result<> Fleet::mend(const std::string& name, Cloud::Queueing queueing) {
  const Fd turn = TRY(cloud_.lock(name, queueing));
  if (!turn) return {};
  const auto node = look_at(name);
  if (!node) {
    // Or its job would wait for ResumeTimeout, with no word of why.
    const auto slurm = slurm_node(name).value_or(std::nullopt);
    if (slurm && slurm->is("powering_up") && !slurm->is("down")) TRY(set_down(name, node.error().message));
    return Failure{node.error()};
  }
  const Strings power_down{"update", "NodeName=" + name, "State=POWER_DOWN_FORCE"};
  switch (repair_for(*node, wall_clock(), cloud_.blueprint.retry_time)) {
    case Repair::None: return {};
    case Repair::Delete: return delete_machine(name);
    case Repair::Start: {
      Result<> started = start(name);
      if (started) return {};
      const auto slurm = slurm_node(name).value_or(std::nullopt);
      if (slurm && !slurm->is_off()) std::ignore = set_down(name, started.error().message);
      if (const Result<> deleted = delete_machine(name); !deleted) log_for(name, deleted.error().message);
      return started;
    }
    case Repair::Mourn:
      log_for(name, "its machine is gone");
      TRY(set_down(name, "its machine was evicted, stopped or deleted"));
      TRY(delete_machine(name));
      return scontrol(power_down);
    case Repair::Forgive:
      log_for(name, "may be tried again");
      return scontrol(node->slurm->is_off() ? Strings{"update", "NodeName=" + name, "State=RESUME"}
                                            : power_down);
  }
  return {};
}

Result<> Fleet::reconcile(const Strings& names) {
  const std::vector<SlurmNode> nodes = TRY(slurm_nodes());
  Strings chosen = names;
  if (names.empty()) {
    for (const NodeStanding& node : TRY(survey(nodes))) {
      if (repair_for(node, wall_clock(), cloud_.blueprint.retry_time) != Repair::None)
        chosen.push_back(node.name);
    }
  } else {
    const std::vector<Host> hosts = cloud_.blueprint.hosts();
    for (const std::string& name : names) {
      if (!contains(hosts, name, &Host::name) || cloud_.blueprint.is_head(name))
        log_for(name, "is not one of the cluster's elastic nodes");
    }
    std::erase_if(chosen, [&](const std::string& name) {
      return !contains(hosts, name, &Host::name) || cloud_.blueprint.is_head(name);
    });
    // One token for all the children. Each reports for itself if there is none.
    std::ignore = cloud_.estate.find(kGroup, cloud_.blueprint.group);
  }
  const auto queueing = names.empty() ? Cloud::Queueing::GiveUp : Cloud::Queueing::Wait;
  return for_each_at_once(chosen, [&](const std::string& name) { return mend(name, queueing); });
}

Result<> Fleet::refresh() {
  note("pardon", "*");
  Strings running;
  for (const NodeStanding& node : TRY(survey(TRY(slurm_nodes())))) {
    if (node.machine() != nullptr && node.slurm && !node.slurm->is_off()) running.push_back(node.name);
  }
  return for_each_at_once(running, [&](const std::string& name) -> Result<> {
    const Fd turn = TRY(cloud_.lock(name, Cloud::Queueing::Wait));
    const std::optional<Host> host = cloud_.blueprint.find_host(name);
    if (!host || !TRY(cloud_.estate.is_running(name))) return {};
    return route_.deliver_parcel(*host, Route::Arrival::Running);
  });
}

}  // namespace stoker::azure
