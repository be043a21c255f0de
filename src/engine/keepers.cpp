#include "engine/keepers.h"

#include <sys/stat.h>

#include "base/files.h"
#include "base/process.h"
#include "base/socket.h"
#include "keeper/cgroup.h"
#include "keeper/gpu_mask.h"
#include "keeper/journal.h"
#include "keeper/shortage.h"
#include "keeper/strays.h"
#include "keeper/upkeep.h"
#include "keeper/virtual_nodes.h"
#include "slurm/variables.h"

namespace stoker {
namespace {

Outcome lost(std::string explanation) { return {Outcome::Cause::Lost, std::move(explanation), wall_clock()}; }

template <class T>
std::optional<T> unpack(const Job& job, Belonging which) {
  return job.belongings.at(which) ? decode<T>(job.belongings.at(which)->bytes) : std::nullopt;
}

}  // namespace

Result<> Keepers::recover(bool has_rebooted) {
  std::set<std::string> in_use;
  for (const auto& [id, job] : queue_.jobs().awake()) {
    if (!holds_resources(job.record.state)) continue;
    const std::string journal = home_.journal(id, job.record.restarts);
    in_use.insert({journal, home_.keeper_socket(id), home_.hosts_file(job.record.rehearsal),
                   home_.job_folder(id, job.record.restarts)});
    if (TRY(reach_keeper(job.record))) {
      // A service's cgroup loses its controllers while it is restarted.
      const auto real = std::ranges::find(job.record.allocation, false, &NodeShare::is_virtual);
      if (exists(cgroup_of(id)) && real != job.record.allocation.end())
        std::ignore = limit_cgroup(cgroup_of(id), *real);
    } else if (has_rebooted) {
      clear_after_lost_keeper(job.record);
      // Even without a journal it may have run: the file can have gone with the power.
      conclude(id, read_journal(journal)
                       .value_or(JournalContent{})
                       .outcome.value_or(lost("the machine was restarted while it ran")));
    } else if (exists(journal)) {
      lost_.insert(id);
    } else {
      launch(job);
    }
  }
  for (const std::string& name : list_folder(home_.keepers())) {
    const std::string path = resolve(home_.keepers(), name);
    if (!in_use.contains(path)) remove_tree(path);
  }
  end_strays();
  return {};
}

void Keepers::carry_out(const Effects& effects) {
  const auto spent = std::exchange(spent_runs_, {});
  for (const JobId id : effects.launches) launch(*queue_.jobs().find(id));
  for (const auto& [id, errand] : effects.errands)
    tell(id, std::visit([](const auto& one) { return Message{one}; }, errand));
  for (const JobId id : effects.new_orders) {
    if (links_.contains(id)) tell(id, orders_for(queue_.jobs().find(id)->record));
  }
  for (const auto& [id, run] : spent) {
    unlink(home_.journal(id, run).c_str());
    if (home_.is_shared) remove_tree(home_.job_folder(id, run));
    // A requeued job may be running again already, and the socket its new keeper's.
    if (!links_.contains(id)) unlink(home_.keeper_socket(id).c_str());
  }
  std::erase_if(nodes_, [&](const auto& entry) {
    if (queue_.stage(entry.first) != nullptr) return false;
    unlink(home_.hosts_file(entry.first).c_str());
    return true;
  });
}

std::string Keepers::cgroup_of(JobId job) const {
  return cgroups_.empty() ? "" : fmt::format("{}/job-{}", cgroups_, job);
}

Confinement Keepers::confinement_for(const JobRecord& job) {
  Confinement confinement{.cgroup = cgroup_of(job.id), .folder = home_.job_folder(job.id, job.restarts)};
  const std::vector<Node>& nodes = queue_.stage(0)->cluster().nodes;
  const auto share = std::ranges::find(job.allocation, false, &NodeShare::is_virtual);
  const auto node = std::ranges::find(nodes, false, &Node::is_virtual);
  if (share != job.allocation.end() && node != nodes.end())
    confinement.hidden_devices = devices_to_hide(*node, *share, gpu_device_files());
  return confinement;
}

Result<Launch> Keepers::plan(const Job& job) {
  const JobRecord& record = job.record;
  Launch launch{.job = record,
                .orders = orders_for(record),
                .kill_wait = queue_.stage(record.rehearsal)->cluster().settings.kill_wait,
                .journal_path = home_.journal(record.id, record.restarts),
                .engine_command = engine_command_,
                .default_mpi = queue_.stage(record.rehearsal)->cluster().settings.default_mpi,
                .recording_folder = home_.recording(record.id, record.restarts)};
  auto inheritance = unpack<Inheritance>(job, kInheritance);
  auto environment = unpack<Environment>(job, kEnvironment);
  if (!inheritance || (record.request.is_batch && (!environment || !job.belongings[kScript]))) {
    return fail("its script or environment is missing from {}; submit it again", home_.spool());
  }
  launch.inheritance = *std::move(inheritance);
  launch.upkeep = queue_.stage(record.rehearsal)->cluster().upkeep;
  if (record.rehearsal != 0) launch.upkeep = {.ends_over_memory = launch.upkeep.ends_over_memory};
  if (home_.is_shared) launch.confinement = confinement_for(record);
  if (!record.request.is_batch) return launch;
  launch.script_path = spool_.path(*job.belongings[kScript]);
  launch.environment = *std::move(environment);
  const bool is_masked = launch.confinement && !launch.confinement->hidden_devices.empty();
  set_batch_variables(launch.environment, is_masked ? as_seen_behind_mask(record) : record);
  launch.commands_folder = home_.announce_in(launch.environment, record.rehearsal);
  return launch;
}

void Keepers::launch(const Job& job) {
  const bool has_room = links_.size() < most_connections();
  const auto launched = has_room ? try_launch(job) : Result<>{};
  if (!has_room || (!launched && is_shortage(launched.error()))) return postponed_.push_back(job.record.id);
  if (!launched)
    conclude(job.record.id, {Outcome::Cause::NeverStarted, launched.error().message, wall_clock(), {1}});
}

Result<> Keepers::try_launch(const Job& job) {
  Launch launch = TRY(plan(job));
  std::vector<Fd> namespaces;
  if (contains(job.record.allocation, true, &NodeShare::is_virtual)) {
    const Nodes& nodes = *TRY(nodes_of(job.record.rehearsal));
    launch.variables_to_hide = nodes.variables_to_hide;
    for (const Fd& one : nodes.namespaces) namespaces.push_back(TRY(duplicate(one.get())));
  }
  Link& link = attach(job.record.id,
                      TRY(spawn_keeper(job.record, home_.is_shared ? own_inheritance_ : launch.inheritance)));
  link.channel.post(std::move(launch), std::move(namespaces));
  for (Fd& lock : gpus_.locks_of(job.record.allocation)) {
    std::vector<Fd> one;
    one.push_back(std::move(lock));
    link.channel.post(GpuLock{}, std::move(one));
  }
  link.flush();
  return {};
}

// The socket listens before the keeper exists, so srun can connect as soon as it hears that the job runs.
Result<Fd> Keepers::spawn_keeper(const JobRecord& job, const Inheritance& wanted) {
  const std::string path = home_.keeper_socket(job.id);
  const Fd listener = TRY(listen_on(path));
  Fd socket = TRY(connect_to(path));
  // Only now, since a keeper takes its launch from the first who calls.
  if (home_.is_shared && chown(path.c_str(), job.uid, job.gid) != 0)
    return fail_errno("cannot hand over {}", path);
  const auto will_do = [&](const Spawner& spawner) { return spawner.inheritance.can_give(wanted); };
  while (true) {
    auto spawner = std::ranges::find_if(spawners_, will_do);
    if (spawner == spawners_.end() && !own_inheritance_.can_give(wanted)) spawner = spawners_.begin();
    const bool is_new = spawner == spawners_.end();
    if (is_new) spawner = spawners_.insert(spawners_.end(), TRY(Spawner::start()));
    if (spawner->spawn(listener, engine_lock_)) return socket;
    const int error_number = errno;
    spawners_.erase(spawner);
    if (is_new) return fail("cannot start a keeper").because(error_number);
  }
}

bool Keepers::can_give(const Inheritance& wanted) const {
  return own_inheritance_.can_give(wanted) || std::ranges::any_of(spawners_, [&](const Spawner& spawner) {
           return spawner.inheritance.can_give(wanted);
         });
}

Link& Keepers::attach(JobId job, Fd socket) {
  return links_.try_emplace(job, reactor_, std::move(socket), [this, job] { listen_to(job); }).first->second;
}

void Keepers::tell(JobId job, const Message& message) {
  const auto link = links_.find(job);
  if (link == links_.end()) return;
  link->second.channel.post(message);
  link->second.flush();
}

void Keepers::listen_to(JobId job) {
  Link& link = links_.at(job);
  link.flush();
  link.channel.fill();
  while (auto received = link.channel.next()) {
    if (auto* news = received->message.as<StepNews>()) queue_.step_changed(job, std::move(news->step));
    if (received->message.is<GpuLock>() && !received->fds.empty())
      gpus_.adopt(std::move(received->fds.front()));
    if (auto* outcome = received->message.as<Outcome>()) return conclude(job, std::move(*outcome));
  }
  if (!link.channel.is_closed()) return;
  links_.erase(job);
  if (!launch_again(queue_.jobs().find(job)->record)) lost_.insert(job);
}

// False while that cannot be done yet.
bool Keepers::settle_from_journal(const JobRecord& job) {
  const std::string path = home_.journal(job.id, job.restarts);
  JournalContent journal = read_journal(path).value_or(JournalContent{});
  if (journal.outcome) {
    conclude(job.id, *std::move(journal.outcome));
    return true;
  }
  // It may be we who hung up, having no room for a descriptor that it sent.
  const auto reached = reach_keeper(job);
  if (!reached || *reached) return reached.has_value();
  // It may have ended since the first look.
  if (read_journal(path).value_or(JournalContent{}).outcome || !can_open_files()) return false;
  std::vector<pid_t> spawners;
  for (const Spawner& spawner : spawners_) spawners.push_back(spawner.pid);
  if (!stoker::end_strays(path, journal.processes, spawners) || !can_open_files()) return false;
  clear_after_lost_keeper(job);
  conclude(job.id, lost("its keeper died"));
  return true;
}

void Keepers::end_strays() {
  std::erase_if(lost_, [&](JobId id) { return settle_from_journal(queue_.jobs().find(id)->record); });
}

void Keepers::clear_after_lost_keeper(const JobRecord& job) {
  const std::string scratch = scratch_of(queue_.stage(0)->cluster().upkeep, job.id);
  if (scratch.empty() || job.rehearsal != 0) return;
  std::ignore = fork_child([&] {
    arrange_descriptors({-1, -1, -1});
    remove_scratch(scratch, job);
    return 0;
  });
}

void Keepers::conclude(JobId job, Outcome outcome) {
  links_.erase(job);
  false_starts_.erase(job);
  if (!cgroups_.empty()) rmdir(cgroup_of(job).c_str());
  const NodeStatus drained{
      .drain_reason = outcome.node_trouble, .drained_by = geteuid(), .drained_at = wall_clock()};
  if (!outcome.node_trouble.empty() && queue_.stage(0)->set_drained(outcome.troubled_node, drained))
    drained_[outcome.troubled_node] = drained;
  spent_runs_.emplace_back(job, queue_.jobs().find(job)->record.restarts);
  queue_.run_ended(job, std::move(outcome), wall_clock());
}

void Keepers::say_farewell() {
  for (const auto& [job, link] : links_) tell(job, Farewell{});
}

Result<Keepers::Nodes*> Keepers::nodes_of(JobId rehearsal) {
  const auto [entry, is_new] = nodes_.try_emplace(rehearsal);
  Nodes& nodes = entry->second;
  if (!is_new) return &nodes;
  Strings names;
  for (const Node& node : queue_.stage(rehearsal)->cluster().nodes) {
    if (node.is_virtual) names.push_back(node.name);
  }
  if (names.empty()) return &nodes;

  const Strings devices = gpu_device_files();
  const auto written = replace_file(home_.hosts_file(rehearsal),
                                    virtual_hosts(names, read_file("/etc/hosts").value_or("")), 0644);
  // These pass, and must not be remembered as a ban on namespaces.
  if (!can_open_files() || (!written && is_shortage(written.error()))) {
    nodes_.erase(entry);
    return written ? fail("cannot make the virtual nodes").because(EMFILE) : Failure{written.error()};
  }
  auto made = written.and_then([&] {
    chmod(home_.hosts_file(rehearsal).c_str(), 0644);
    return make_namespaces(home_.hosts_file(rehearsal), devices);
  });
  if (made) {
    nodes.namespaces = *std::move(made);
    return &nodes;
  }
  nodes.variables_to_hide = variables_reaching(devices);
  nodes.warning = fmt::format(
      "this system forbids namespaces ({}), so on virtual nodes `hostname` gives this machine's name, and "
      "node names "
      "do not resolve unless they are addresses.{}",
      made.error().message,
      nodes.variables_to_hide != 0
          ? " GPU variables such as CUDA_VISIBLE_DEVICES are empty there, to keep the real GPUs out of reach."
          : "");
  return &nodes;
}

std::optional<std::string> Keepers::prepare_nodes(JobId rehearsal) {
  Nodes* nodes = queue_.stage(rehearsal) != nullptr ? nodes_of(rehearsal).value_or(nullptr) : nullptr;
  return nodes != nullptr ? std::exchange(nodes->warning, std::nullopt) : std::nullopt;
}

}  // namespace stoker
