// The engine's side of running jobs: it launches keepers, adopts those of an earlier engine, and
// cleans up after one that dies.
//
// A job is committed as running before it is launched, and each launch carries the engine's lock
// until the keeper has made its journal. So an engine that gets the lock finds every running job in
// one of three states: its keeper answers, its journal tells how it went, or it was never started.
#pragma once

#include "engine/gpu_watch.h"
#include "engine/home.h"
#include "engine/link.h"
#include "engine/queue.h"
#include "engine/spool.h"
#include "keeper/spawner.h"

namespace stoker {

class Keepers {
 public:
  Keepers(const Home& home, const Fd& engine_lock, Reactor& reactor, Queue& queue, const Spool& spool,
          GpuWatch& gpus)
      : home_(home),
        engine_lock_(engine_lock),
        reactor_(reactor),
        queue_(queue),
        spool_(spool),
        gpus_(gpus) {}

  // Before `recover`. Each job then gets a cgroup below that one.
  void use_cgroup(std::string delegated) { cgroups_ = std::move(delegated); }

  // For the jobs that the ledger says are running.
  Result<> recover(bool has_rebooted);
  // Once the effects are in the ledger.
  void carry_out(const Effects& effects);
  // For jobs whose keeper died: their resources are free only when their processes are gone.
  void end_strays();
  // For jobs that could not be launched for want of descriptors, processes or disk.
  void launch_postponed();
  bool has_retries() const { return !lost_.empty() || !postponed_.empty(); }
  void say_farewell();
  // The nodes whose Prolog or Epilog has failed, to be stored.
  std::map<std::string, NodeStatus> take_drained() { return std::exchange(drained_, {}); }

  // Whether a keeper could give a job these limits.
  bool can_give(const Inheritance& wanted) const;
  void borrow(Spawner spawner) { spawners_.push_back(std::move(spawner)); }
  // Makes the cluster's namespaces, if need be. The first time that they turn out to be forbidden, says what
  // is lost.
  std::optional<std::string> prepare_nodes(JobId rehearsal);
  // When the cluster has changed. Running jobs keep the namespaces that they have.
  void forget_nodes(JobId rehearsal) { nodes_.erase(rehearsal); }

 private:
  struct Nodes {
    std::vector<Fd> namespaces;
    std::uint8_t variables_to_hide = 0;
    std::optional<std::string> warning;
  };

  void launch(const Job& job);
  Result<> try_launch(const Job& job);
  Result<Launch> plan(const Job& job);
  Confinement confinement_for(const JobRecord& job);
  std::string cgroup_of(JobId job) const;
  void clear_after_lost_keeper(const JobRecord& job);
  Result<Fd> spawn_keeper(const JobRecord& job, const Inheritance& wanted);
  Link& attach(JobId job, Fd socket);
  void listen_to(JobId job);
  bool launch_again(const JobRecord& job);
  Result<bool> reach_keeper(const JobRecord& job);
  bool settle_from_journal(const JobRecord& job);
  void conclude(JobId job, Outcome outcome);
  void tell(JobId job, const Message& message);
  Result<Nodes*> nodes_of(JobId rehearsal);

  const Home& home_;
  const Fd& engine_lock_;
  Reactor& reactor_;
  Queue& queue_;
  const Spool& spool_;
  GpuWatch& gpus_;
  // A shared engine is restarted by whatever started it.
  const Strings engine_command_ = home_.is_shared ? Strings{} : home_.engine_command();
  std::string cgroups_;
  const Inheritance own_inheritance_ = Inheritance::current();
  std::vector<Spawner> spawners_;
  std::map<JobId, Link> links_;
  std::map<std::string, NodeStatus> drained_;
  std::set<JobId> lost_;
  std::vector<JobId> postponed_;
  std::map<JobId, int> false_starts_;
  std::map<JobId, Nodes> nodes_;                   // by rehearsal
  std::vector<std::pair<JobId, int>> spent_runs_;  // whose files go once their ends are in the ledger
};

}  // namespace stoker
