// The compute nodes, kept as Slurm wants them.
//
// There is one way to do that: look at a node on both sides, under its lock, and mend the difference. Slurm's
// calls to resume and suspend only say where to look, and cron looks everywhere. So a call that is lost,
// repeated, overtaken or killed needs no code of its own.
#pragma once

#include "site/azure/route.h"
#include "site/azure/standing.h"

namespace stoker::azure {

class Fleet {
 public:
  Fleet(Cloud& cloud, const Route& route) : cloud_(cloud), route_(route) {}

  Result<std::vector<SlurmNode>> slurm_nodes() const;
  Result<std::vector<NodeStanding>> survey(std::span<const SlurmNode> nodes);
  Result<> scontrol(const Strings& arguments) const;
  Result<double> hours_of_deleted_machines() const;

  // These run on the scheduler. Without names: all that need it, but for those that another process is busy
  // with.
  Result<> reconcile(const Strings& names);
  // Gives the running nodes the present parcel.
  Result<> refresh();

 private:
  Result<std::optional<SlurmNode>> slurm_node(const std::string& name) const;
  Result<NodeStanding> look_at(const std::string& name);
  Result<> mend(const std::string& name, Cloud::Queueing queueing);
  Result<> start(const std::string& name);
  Result<> join_to_slurm(const Host& host);
  Result<> delete_machine(const std::string& name);
  Result<> set_down(const std::string& name, std::string_view why) const;
  void note(std::string_view event, const std::string& name) const;

  Cloud& cloud_;
  const Route& route_;
};

}  // namespace stoker::azure
