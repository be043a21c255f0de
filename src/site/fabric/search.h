// Finds the nodes that hold the others back. An all-reduce runs at the pace of its slowest member, so a node
// that is in any good pair is good. Pure: the tests are run by whoever calls.
#pragma once

#include "site/fabric/marks.h"

namespace stoker::fabric {

enum class Fault { None, Slow, WrongSums, Failed };

// An all-reduce of one size among some nodes.
struct Probe {
  Strings nodes;
  std::optional<double> bus_bandwidth;  // absent if it failed
  std::int64_t wrong = 0;
  std::string failure;
};

// Runs them at the same time; no node is in two.
using Prober = std::function<std::vector<Probe>(const std::vector<Strings>& groups)>;

struct SearchedNode {
  std::string name;
  bool has_inner_links = false;  // several GPUs, so that it can be tested alone
  std::string kind;              // only nodes of one kind are expected to be equally fast
  std::optional<Mark> mark;      // for it alone
};

struct Culprit {
  std::string node;
  Fault fault = Fault::None;
  std::string evidence;  // a sentence
};

struct Search {
  std::vector<Probe> probes;  // in the order in which they ran
  std::vector<Culprit> culprits;
  std::vector<Strings> bad_links;  // pairs that are bad although both their nodes are good
  std::optional<double> best_pair;
  std::optional<Probe> without_culprits;
  int nodes_at_mark = 0;  // alone
};

// A test is slow below `share_of_best` of the best of its kind. Nobody is blamed for one test.
Search search_nodes(const std::vector<SearchedNode>& nodes, double share_of_best, const Prober& prober);

}  // namespace stoker::fabric
