#include "site/fabric/search.h"

#include <map>
#include <set>

namespace stoker::fabric {
namespace {

Fault fault_of(const Probe& probe, double floor) {
  if (!probe.bus_bandwidth) return Fault::Failed;
  if (probe.wrong > 0) return Fault::WrongSums;
  return *probe.bus_bandwidth < floor ? Fault::Slow : Fault::None;
}

std::string evidence_of(const Probe& probe, std::string_view company, std::string_view yardstick) {
  const std::string& node = probe.nodes.front();
  if (!probe.bus_bandwidth) return fmt::format("{} fails {}: {}.", node, company, probe.failure);
  if (probe.wrong > 0) return fmt::format("{} gives wrong sums {}.", node, company);
  return fmt::format("{} is slow: {:.2f} GB/s {}, against {}.", node, *probe.bus_bandwidth, company,
                     yardstick);
}

class Searcher {
 public:
  Searcher(const std::vector<SearchedNode>& nodes, double share, const Prober& prober)
      : nodes_(nodes), share_(share), prober_(prober) {}

  Search run() && {
    test_alone();
    // Between two nodes, neither can be told from the other.
    if (const Strings left = unblamed(); left.size() > 2) test_pairs(left);
    if (const Strings left = unblamed(); left.size() > 1 && left.size() < nodes_.size())
      search_.without_culprits = test({left}).front();
    return std::move(search_);
  }

 private:
  // In as many rounds as it takes for no node to be in two tests at once. The order is not kept.
  std::vector<Probe> test(std::vector<Strings> groups) {
    std::vector<Probe> probes;
    while (!groups.empty()) {
      std::set<std::string> busy;
      std::vector<Strings> now;
      for (Strings& group : std::exchange(groups, {})) {
        const bool must_wait = std::ranges::any_of(group, [&](auto& node) { return busy.contains(node); });
        if (!must_wait) busy.insert(group.begin(), group.end());
        (must_wait ? groups : now).push_back(std::move(group));
      }
      for (const Probe& probe : prober_(now)) probes.push_back(probe);
    }
    search_.probes.insert(search_.probes.end(), probes.begin(), probes.end());
    return probes;
  }

  Strings unblamed() const {
    Strings names;
    for (const SearchedNode& node : nodes_) {
      if (!contains(search_.culprits, node.name, &Culprit::node)) names.push_back(node.name);
    }
    return names;
  }

  const SearchedNode& node_named(const std::string& name) const {
    return *std::ranges::find(nodes_, name, &SearchedNode::name);
  }

  // The best sound result among the tests of the same kinds of node as this one's.
  double best_like(const Probe& probe) { return best_[kinds_in(probe)]; }

  std::string kinds_in(const Probe& probe) const {
    Strings kinds;
    for (const std::string& name : probe.nodes) kinds.push_back(node_named(name).kind);
    std::ranges::sort(kinds);
    return join(kinds, "\n");
  }

  void note_best(const std::vector<Probe>& probes) {
    for (const Probe& probe : probes) {
      if (fault_of(probe, 0) == Fault::None)
        best_[kinds_in(probe)] = std::max(best_like(probe), *probe.bus_bandwidth);
    }
  }

  Fault fault_in(const Probe& probe) {
    const auto& mark = node_named(probe.nodes.front()).mark;
    const bool is_marked = mark && probe.nodes.size() == 1;
    return fault_of(probe, is_marked ? kShareOfMark * mark->bus_bandwidth : share_ * best_like(probe));
  }

  void test_alone() {
    std::vector<Strings> groups;
    for (const SearchedNode& node : nodes_) {
      if (node.has_inner_links) groups.push_back({node.name});
    }
    const std::vector<Probe> first = test(std::exchange(groups, {}));
    note_best(first);
    for (const Probe& probe : first) {
      if (fault_in(probe) != Fault::None) groups.push_back(probe.nodes);
      if (node_named(probe.nodes.front()).mark) ++search_.nodes_at_mark;
    }
    for (const Probe& probe : test(groups)) {
      const Fault fault = fault_in(probe);
      if (fault == Fault::None) continue;
      const auto& mark = node_named(probe.nodes.front()).mark;
      if (mark) --search_.nodes_at_mark;
      const std::string yardstick = mark ? fmt::format("{:g}, {}", mark->bus_bandwidth, mark->source)
                                         : fmt::format("{:.2f} for the best node", best_like(probe));
      search_.culprits.push_back({probe.nodes.front(), fault, evidence_of(probe, "by itself", yardstick)});
    }
  }

  // Each with the next two: neighbours alone would all look alike where every second node is slow.
  static std::vector<Strings> first_pairs(const Strings& names) {
    std::vector<Strings> pairs;
    for (const std::size_t distance : {1, 2}) {
      for (std::size_t i = 0; i < names.size(); ++i) {
        const std::string& other = names[(i + distance) % names.size()];
        if (!contains(pairs, Strings{other, names[i]})) pairs.push_back({names[i], other});
      }
    }
    return pairs;
  }

  void test_pairs(const Strings& names) {
    const std::vector<Probe> first = test(first_pairs(names));
    note_best(first);
    std::set<std::string> good;
    for (const Probe& probe : first) {
      if (fault_in(probe) != Fault::None) continue;
      good.insert(probe.nodes.begin(), probe.nodes.end());
      search_.best_pair = std::max(search_.best_pair, probe.bus_bandwidth);
    }
    if (good.empty()) return;

    std::vector<Strings> again;
    const Strings partners{good.begin(), good.end()};
    for (const std::string& name : names) {
      if (!good.contains(name)) again.push_back({name, partners[again.size() % partners.size()]});
    }
    for (const Probe& probe : first) {
      if (fault_in(probe) != Fault::None && good.contains(probe.nodes[0]) && good.contains(probe.nodes[1]))
        again.push_back(probe.nodes);
    }
    for (const Probe& probe : test(again)) {
      const Fault fault = fault_in(probe);
      if (fault == Fault::None) continue;
      if (good.contains(probe.nodes[0])) {
        search_.bad_links.push_back(probe.nodes);
        continue;
      }
      const std::string yardstick = fmt::format("{:.2f} for the best pair", best_like(probe));
      search_.culprits.push_back(
          {probe.nodes[0], fault, evidence_of(probe, "with the good node " + probe.nodes[1], yardstick)});
    }
  }

  const std::vector<SearchedNode>& nodes_;
  double share_;
  const Prober& prober_;
  std::map<std::string, double> best_;  // by `kinds_in`
  Search search_;
};

}  // namespace

Search search_nodes(const std::vector<SearchedNode>& nodes, double share_of_best, const Prober& prober) {
  return Searcher{nodes, share_of_best, prober}.run();
}

}  // namespace stoker::fabric
