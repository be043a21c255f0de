// A node's state, as sinfo and scontrol name it.
#pragma once

#include "base/result.h"
#include "model/cluster.h"

namespace stoker::output {

struct NodeState {
  // In the order that sinfo sorts them.
  enum class Base { Down, Idle, Allocated, Mixed };

  Base base = Base::Idle;
  bool drain = false;
  bool reserved = false;
  bool maintenance = false;

  static NodeState of(const Node& node, const NodeStatus& status);

  bool is_busy() const { return base == Base::Allocated || base == Base::Mixed; }
  bool takes_jobs() const { return !drain && base != Base::Down; }
  int rank() const;
  std::string name() const;        // draining
  std::string short_name() const;  // drng
  std::string full_name() const;   // mixed+drain
};

// Why a node is out of service. What the configuration took out has no author.
struct Outage {
  std::string reason;
  std::optional<uid_t> by;
  Time since;
};
std::optional<Outage> outage_of(const ClusterStatus& status, int node);

// sinfo --states: names between commas (any of them) or ampersands (all of them); ~ negates one.
class NodeStateFilter {
 public:
  static Result<NodeStateFilter> parse(std::string_view text);
  bool matches(NodeState state) const;

 private:
  struct Term {
    bool (*holds)(NodeState);
    bool negated;
  };
  std::vector<Term> terms_;
  bool needs_all_ = false;
};

}  // namespace stoker::output
