// A node as Slurm sees it and as Azure does, and what is to be done where they differ. Pure.
#pragma once

#include "site/azure/estate.h"

namespace stoker::azure {

// Begins the reason of a node that we have set down.
inline constexpr std::string_view kOurReason = "stoker: ";

struct SlurmNode {
  std::string name;
  Strings state;  // idle, cloud, powered_down
  std::string reason;
  Time since;  // of the reason

  bool is(std::string_view flag) const { return contains(state, flag); }
  bool is_off() const { return is("powered_down") || is("powering_down"); }
  bool is_up() const { return !is_off() && !is("powering_up") && !is("down") && !is("not_responding"); }
  bool has_jobs() const { return is("allocated") || is("mixed") || is("completing"); }
  // By us, or by Slurm for want of a machine. What an administrator has set down is theirs.
  bool has_failed() const;
  // One word or two, for people.
  std::string summary() const;
};

// The command whose output `parse_nodes` reads.
Strings node_query();
Result<std::vector<SlurmNode>> parse_nodes(std::string_view output);

struct NodeStanding {
  std::string name;
  std::optional<SlurmNode> slurm;
  std::vector<Holding> holdings;
  bool is_stopped = false;  // its machine; asked only where Slurm has lost touch

  const Holding* machine() const;
};

// Of every compute node that either side knows.
std::vector<NodeStanding> standings_of(std::span<const SlurmNode> nodes, std::span<const Holding> machinery,
                                       const Blueprint& blueprint);

enum class Repair {
  None,
  Start,    // Slurm waits for the node
  Delete,   // it bills, and Slurm will put nothing on it
  Mourn,    // Slurm counts on a machine that is gone
  Forgive,  // it failed a while ago, and may be tried again
};

Repair repair_for(const NodeStanding& node, Time now, Seconds retry_time);

// These read a log of lines "UNIX-TIME EVENT HOST". A machine comes `up` and goes `down`; it is a `dud` if it
// never joined. A `pardon`, also of the host *, forgets the duds.
double past_hours(std::string_view log);
// A fault of the image would buy a machine every few minutes, so after three duds the pauses grow.
std::optional<Time> barred_until(std::string_view log, std::string_view host);

}  // namespace stoker::azure
