#include "sched/candidates.h"

#include <set>

#include "model/sizes.h"
#include "slurm/constraint.h"
#include "slurm/hostlist.h"
#include "slurm/refusals.h"

namespace stoker {
namespace {

Strings all_node_names(const Cluster& cluster) {
  Strings names;
  for (const Node& node : cluster.nodes) names.push_back(node.name);
  return names;
}

Result<> check_features(const Cluster& cluster, std::string_view option, const std::string& expression) {
  const auto constraint = parse_constraint(expression);
  if (!constraint)
    return fail("Invalid feature specification").advise("--{}: {}.", option, constraint.error().message);
  for (const std::string& feature : constraint->features) {
    if (std::ranges::any_of(cluster.nodes,
                            [&](const Node& node) { return contains(node.features, feature); }))
      continue;
    std::set<std::string> known;
    for (const Node& node : cluster.nodes) known.insert(node.features.begin(), node.features.end());
    return fail("Invalid feature specification")
        .advise("No node has the feature \"{}\"; {}.", feature,
                known.empty() ? "none has any" : "there are " + join(known, ", "));
  }
  return {};
}

std::int64_t gres_count(const Node& node, std::string_view name) {
  if (name == kShard && !node.gpus.empty()) return std::ranges::max(node.gpus, {}, &Gpu::shards).shards;
  const auto found = std::ranges::find(node.other_gres, name, &Gres::name);
  return found == node.other_gres.end() ? 0 : found->count;
}

// Narrows a list of nodes, and remembers the first test that left none.
class Sieve {
 public:
  Sieve(const Cluster& cluster, std::vector<int> nodes) : cluster_(cluster), nodes_(std::move(nodes)) {}

  template <class Test, class Describe>
  void keep(Test passes, Describe describe) {
    if (nodes_.empty()) return;
    std::erase_if(nodes_, [&](int node) { return !passes(cluster_.nodes[node]); });
    if (nodes_.empty()) culprit_ = describe();
  }

  void keep_at_least(std::optional<int> least, int Node::*member, std::string_view what) {
    if (least)
      keep([&](const Node& node) { return node.*member >= *least; },
           [&] { return fmt::format("has {} {}", *least, what); });
  }

  const std::vector<int>& nodes() const { return nodes_; }
  const std::string& culprit() const { return culprit_; }

 private:
  const Cluster& cluster_;
  std::vector<int> nodes_;
  std::string culprit_ = "exists";
};

std::vector<int> passing(const Cluster& cluster, std::vector<int> nodes, const FeatureTest& test) {
  if (test.is_empty()) return nodes;
  std::erase_if(nodes, [&](int node) { return !test.passes(cluster.nodes[node].features); });
  return nodes;
}

void add_choices(const Cluster& cluster, const std::vector<int>& nodes, const Constraint& constraint,
                 const std::vector<int>& required, std::vector<NodeChoice>& choices) {
  const std::vector<int> allowed = passing(cluster, nodes, constraint.every_node);
  for (const FeatureTest& alternative :
       constraint.alternatives.empty() ? std::vector<FeatureTest>(1) : constraint.alternatives) {
    NodeChoice choice{passing(cluster, allowed, alternative)};
    if (!required.empty()) choice.quotas.push_back({required, static_cast<int>(required.size())});
    for (const Constraint::Count& count : constraint.counts)
      choice.quotas.push_back({passing(cluster, choice.nodes, count.test), count.nodes});
    const auto weight = [&](int node) { return cluster.nodes[node].weight; };
    if (!std::ranges::is_sorted(choice.nodes, {}, weight)) std::ranges::stable_sort(choice.nodes, {}, weight);
    choices.push_back(std::move(choice));
  }
}

}  // namespace

std::optional<int> node_position(const Cluster& cluster, std::string_view name) {
  const auto found = std::ranges::lower_bound(cluster.nodes, name, natural_less,
                                              [](const Node& node) -> std::string_view { return node.name; });
  if (found == cluster.nodes.end() || found->name != name) return std::nullopt;
  return static_cast<int>(found - cluster.nodes.begin());
}

Result<> check_names(const Cluster& cluster, const Resources& asked) {
  // A cluster's script may exclude its bad nodes; on another machine there is nothing to stay off.
  for (const Strings* names :
       {&asked.required_nodes, cluster.is_configured() ? &asked.excluded_nodes : &asked.required_nodes}) {
    for (const std::string& name : *names) {
      if (node_position(cluster, name)) continue;
      return fail("Invalid node name specified")
          .advise("There is no node \"{}\"; the nodes are {}.", name, fold_hostlist(all_node_names(cluster)));
    }
  }
  for (const Gres& gres : asked.other_gres) {
    if (gres.count == 0 ||
        std::ranges::any_of(cluster.nodes, [&](const Node& node) { return gres_count(node, gres.name) > 0; }))
      continue;
    return bad_gres().advise(
        "No node has the resource \"{}\".{}", gres.name,
        gres.name == kShard ? " A node gets shards from a line such as Gres=gpu:2,shard:16 in slurm.conf."
        : nearest(gres.name, Strings{"gpu"}) ? " Did you mean gpu?"
                                             : "");
  }
  TRY(check_features(cluster, "constraint", asked.constraint));
  return check_features(cluster, "prefer", asked.preference);
}

Result<std::vector<NodeChoice>> node_choices(const Cluster& cluster, const Partition& partition,
                                             const Resources& asked) {
  const Constraint constraint = TRY(parse_constraint(asked.constraint));
  const std::set<std::string_view> excluded{asked.excluded_nodes.begin(), asked.excluded_nodes.end()};
  Sieve sieve{cluster, partition.nodes};
  if (!excluded.empty()) {
    sieve.keep([&](const Node& node) { return !excluded.contains(node.name); },
               [] { return "is left by --exclude"; });
  }
  if (!constraint.every_node.is_empty()) {
    sieve.keep([&](const Node& node) { return constraint.every_node.passes(node.features); },
               [&] { return fmt::format("meets --constraint={}", asked.constraint); });
  }
  sieve.keep_at_least(asked.sockets_per_node, &Node::sockets, "sockets");
  sieve.keep_at_least(asked.cores_per_socket, &Node::cores_per_socket, "cores a socket");
  sieve.keep_at_least(asked.threads_per_core, &Node::threads_per_core, "threads a core");
  sieve.keep([&](const Node& node) { return node.tmp_disk >= asked.tmp_disk; },
             [&] { return fmt::format("has {} of temporary disk", human_memory(asked.tmp_disk)); });
  for (const Gres& gres : asked.other_gres) {
    sieve.keep([&](const Node& node) { return gres_count(node, gres.name) >= gres.count; },
               [&] {
                 return fmt::format("has {}:{}{}", gres.name, gres.count,
                                    gres.name == kShard ? " on one GPU" : "");
               });
  }
  if (sieve.nodes().empty()) return fail("No node of partition {} {}.", partition.name, sieve.culprit());

  std::set<int> required;
  for (const std::string& name : asked.required_nodes) {
    const int node = node_position(cluster, name).value_or(-1);
    if (!std::ranges::binary_search(partition.nodes, node))
      return fail("Node {} is not in partition {}.", name, partition.name);
    if (!std::ranges::binary_search(sieve.nodes(), node))
      return fail("Node {} is ruled out by the job's other options.", name);
    required.insert(node);
  }
  const std::vector<int> required_nodes{required.begin(), required.end()};
  std::vector<NodeChoice> choices;
  if (!asked.preference.empty())
    add_choices(cluster, sieve.nodes(), TRY(parse_constraint(asked.preference)), required_nodes, choices);
  add_choices(cluster, sieve.nodes(), constraint, required_nodes, choices);
  return choices;
}

}  // namespace stoker
