#include "slurm/output/node_listing.h"

#include <array>
#include <map>
#include <set>

#include "base/identity.h"
#include "slurm/names.h"
#include "slurm/output/tres.h"
#include "slurm/preempt_config.h"

namespace stoker::output {
namespace {

struct NodeRow {
  const ClusterStatus& status;
  const Style& style;
  const Partition& partition;  // the first, when the format does not tell partitions apart
  std::set<int> nodes;         // empty when none of the partition's was asked for

  const Node& node(int position) const { return status.cluster.nodes[position]; }
  const NodeStatus& load(int position) const { return status.nodes[position]; }
  NodeState state(int position) const { return NodeState::of(node(position), load(position)); }
  std::optional<Outage> outage() const {
    return nodes.empty() ? std::nullopt : outage_of(status, *nodes.begin());
  }
};
using Row = const NodeRow&;

// What becomes of nodes that differ in a field.
enum class Differing { Split, SplitIfExact, Merge };

struct NodeField {
  FieldName id;
  Getter<NodeRow> value;
  Differing differing = Differing::Split;
};

// For a field that all the row's nodes agree on.
template <class Describe>
Cell of_first(Row r, const char* absent, Describe describe) {
  return r.nodes.empty() ? Cell{absent} : Cell{describe(*r.nodes.begin())};
}

// The least value, with + when some node has more.
template <class T>
Cell at_least(Row r, T Node::*member) {
  if (r.nodes.empty()) return 0;
  const auto value = [&](int position) { return r.node(position).*member; };
  const auto [least, most] = std::ranges::minmax(r.nodes, {}, value);
  return ranked(fmt::format("{}{}", value(least), value(most) > value(least) ? "+" : ""), value(least));
}

template <class Name>
Cell state_cell(Row r, Name name) {
  return of_first(r, "n/a", [&](int n) { return ranked((r.state(n).*name)(), r.state(n).rank()); });
}

Cell node_list(Row r) {
  Strings names;
  for (const int position : r.nodes) names.push_back(r.node(position).name);
  return hosts(names);
}

Cell features(Row r) {
  return of_first(r, "(null)", [&](int n) { return or_null(join(r.node(n).features, ",")); });
}

struct Tally {
  std::int64_t allocated = 0;
  std::int64_t idle = 0;
  std::int64_t other = 0;

  Cell cell() const {
    return ranked(fmt::format("{}/{}/{}/{}", allocated, idle, other, allocated + idle + other), allocated);
  }
};

Tally tally_nodes(Row r) {
  Tally tally;
  for (const int position : r.nodes) {
    const NodeState state = r.state(position);
    ++(state.is_busy() ? tally.allocated : state.takes_jobs() ? tally.idle : tally.other);
  }
  return tally;
}

Tally tally_cpus(Row r) {
  Tally tally;
  for (const int position : r.nodes) {
    tally.allocated += r.load(position).cpus;
    (r.state(position).takes_jobs() ? tally.idle : tally.other) +=
        r.node(position).cpus - r.load(position).cpus;
  }
  return tally;
}

Cell time_limit(std::optional<Minutes> limit) {
  if (!limit) return ranked("n/a", 0);
  return *limit == kUnlimitedTime ? ranked("infinite", Seconds{*limit}.count()) : short_limit(*limit);
}

Cell job_size(Row r) {
  const int least = std::max(1, r.partition.min_nodes);
  const int most = r.partition.max_nodes;
  if (least == most) return least;
  return ranked(fmt::format("{}-{}", least, most == kNoLimit ? "infinite" : std::to_string(most)), most);
}

Cell availability(Row r) {
  constexpr auto kNames = std::to_array<const char*>({"up", "down", "drain", "inact"});
  return kNames.at(static_cast<std::size_t>(r.partition.state));
}

Cell outage_author(Row r, bool with_id) {
  const auto outage = r.outage();
  if (!outage || !outage->by) return "Unknown";
  return user_name(*outage->by) + (with_id ? fmt::format("({})", *outage->by) : "");
}

Cell sockets_cores_threads(Row r) {
  return fmt::format("{}:{}:{}", at_least(r, &Node::sockets).text, at_least(r, &Node::cores_per_socket).text,
                     at_least(r, &Node::threads_per_core).text);
}

using enum Differing;

// clang-format off
constexpr auto kFields = std::to_array<NodeField>({
    {{0, "AllocMem", "ALLOCMEM"}, [](Row r) { return of_first(r, "0", [&](int n) { return r.load(n).memory; }); }},
    {{'S', "AllocNodes", "ALLOCNODES"}, "all"},
    {{'a', "Available", "AVAIL"}, [](Row r) { return availability(r); }},
    {{'V', "Cluster", "CLUSTER"}, "N/A"},
    {{0, "Comment", "COMMENT"}, "(null)"},
    {{'Y', "Cores", "CORES"}, [](Row r) { return at_least(r, &Node::cores_per_socket); }, SplitIfExact},
    {{'c', "CPUs", "CPUS"}, [](Row r) { return at_least(r, &Node::cpus); }, SplitIfExact},
    {{'O', "CPUsLoad", "CPU_LOAD"}, "N/A"},
    {{'C', "CPUsState", "CPUS(A/I/O/T)"}, [](Row r) { return tally_cpus(r).cell(); }, Merge},
    {{'L', "DefaultTime", "DEFAULTTIME"}, [](Row r) { return time_limit(r.partition.default_time); }},
    {{'d', "Disk", "TMP_DISK"}, [](Row r) { return at_least(r, &Node::tmp_disk); }, SplitIfExact},
    {{0, "Extra", "EXTRA"}, "(null)"},
    {{'f', "Features", "AVAIL_FEATURES"}, [](Row r) { return features(r); }},
    {{'b', "features_act", "ACTIVE_FEATURES"}, [](Row r) { return features(r); }},
    {{'e', "FreeMem", "FREE_MEM"}, "N/A"},
    {{'G', "Gres", "GRES"},
     [](Row r) { return of_first(r, "(null)", [&](int n) { return or_null(format_node_gres(r.node(n))); }); }},
    {{0, "GresUsed", "GRES_USED"},
     [](Row r) {
       return of_first(r, "(null)", [&](int n) { return or_null(format_used_gres(r.node(n), r.load(n))); });
     }},
    {{'g', "Groups", "GROUPS"}, [](Row r) { return text_or(join(r.partition.allow_groups, ","), "all"); }},
    {{'B', "MaxCPUsPerNode", "MAX_CPUS_PER_NODE"}, [](Row r) { return count_limit(r.partition.max_cpus_per_node); }},
    {{'m', "Memory", "MEMORY"}, [](Row r) { return at_least(r, &Node::memory); }, SplitIfExact},
    {{'o', "NodeAddr", "NODE_ADDR"}, [](Row r) { return node_list(r); }},
    {{'A', "NodeAI", "NODES(A/I)"},
     [](Row r) { return fmt::format("{}/{}", tally_nodes(r).allocated, tally_nodes(r).idle); }, Merge},
    {{'F', "NodeAIOT", "NODES(A/I/O/T)"}, [](Row r) { return tally_nodes(r).cell(); }, Merge},
    {{'n', "NodeHost", "HOSTNAMES"}, [](Row r) { return node_list(r); }},
    {{'N', "NodeList", "NODELIST"}, [](Row r) { return node_list(r); }, Merge},
    {{'D', "Nodes", "NODES"}, [](Row r) { return r.nodes.size(); }, Merge},
    {{'h', "OverSubscribe", "OVERSUBSCRIBE"}, [](Row r) { return r.partition.whole_nodes ? "EXCLUSIVE" : "NO"; }},
    {{'P', "Partition", "PARTITION"}, [](Row r) { return r.partition.name + (r.partition.is_default ? "*" : ""); }},
    {{'R', "PartitionName", "PARTITION"}, [](Row r) { return r.partition.name; }},
    {{0, "Port", "PORT"}, "N/A"},
    {{'M', "PreemptMode", "PREEMPT_MODE"}, [](Row r) { return std::string{preempt_mode_name(r.partition.preempt_mode.value_or(r.status.cluster.preemption.mode))}; }},
    {{0, "Priority", "PRIO_TIER"}, [](Row r) { return r.partition.priority_tier; }},
    {{'I', "PriorityJobFactor", "PRIO_JOB_FACTOR"}, "1"},
    {{'p', "PriorityTier", "PRIO_TIER"}, [](Row r) { return r.partition.priority_tier; }},
    {{'E', "Reason", "REASON"}, [](Row r) { return r.outage().value_or(Outage{"none"}).reason; }},
    {{'r', "Root", "ROOT"}, "no"},
    {{'s', "Size", "JOB_SIZE"}, [](Row r) { return job_size(r); }},
    {{'z', "SocketCoreThread", "S:C:T"}, [](Row r) { return sockets_cores_threads(r); }, SplitIfExact},
    {{'X', "Sockets", "SOCKETS"}, [](Row r) { return at_least(r, &Node::sockets); }, SplitIfExact},
    {{'t', "StateCompact", "STATE"}, [](Row r) { return state_cell(r, &NodeState::short_name); }},
    {{0, "StateComplete", "STATECOMPLETE"}, [](Row r) { return state_cell(r, &NodeState::full_name); }},
    {{'T', "StateLong", "STATE"}, [](Row r) { return state_cell(r, &NodeState::name); }},
    {{'Z', "Threads", "THREADS"}, [](Row r) { return at_least(r, &Node::threads_per_core); }, SplitIfExact},
    {{'l', "Time", "TIMELIMIT"}, [](Row r) { return time_limit(r.partition.max_time); }},
    {{'H', "TimeStamp", "TIMESTAMP"},
     [](Row r) { return r.style.date(r.outage() ? std::optional{r.outage()->since} : std::nullopt, "Unknown"); }},
    {{'u', "User", "USER"}, [](Row r) { return outage_author(r, false); }},
    {{'U', "UserLong", "USER"}, [](Row r) { return outage_author(r, true); }},
    {{'v', "Version", "VERSION"}, [](Row) { return kSlurmVersion; }},
    {{'w', "Weight", "WEIGHT"}, [](Row r) { return at_least(r, &Node::weight); }, SplitIfExact},
    // For sorting: partitions in the order of the configuration.
    {{0, "#P", ""}, [](Row r) { return &r.partition - r.status.cluster.partitions.data(); }},
});
// clang-format on

bool is_wanted(const NodeQuery& query, const Partition& partition) {
  if (!query.partitions.empty()) return contains(query.partitions, partition.name);
  return query.with_hidden || !partition.hidden;
}

std::string default_format(const Cluster& cluster, const NodeQuery& query) {
  std::size_t partition = std::string_view{"PARTITION"}.size();
  std::size_t node = partition;
  for (const Partition& shown : cluster.partitions) {
    if (!is_wanted(query, shown)) continue;
    partition = std::max(partition, shown.name.size() + (shown.is_default ? 1 : 0));
    for (const int position : shown.nodes) node = std::max(node, cluster.nodes[position].name.size());
  }
  if (query.summary) return fmt::format("%{}P %.5a %.10l %.16F %N", partition);
  if (query.by_node) {
    return fmt::format("%{}N %.6D %.{}P {}", node, partition,
                       query.is_long ? "%.11T %4c %.8z %.6m %.8d %.6w %.8f %20E" : "%6t");
  }
  if (query.reasons) return query.is_long ? "%20E %12U %19H %6t %N" : "%20E %9u %19H %N";
  return fmt::format("%{}P %.5a %.10l {} %N", partition,
                     query.is_long ? "%.10s %.4r %.8h %.10g %.6D %.11T" : "%.6D %.6t");
}

// Nodes with equal keys share a row.
Strings group_key(Row single, const Layout& layout, bool exact) {
  Strings key;
  for (const Column& column : layout.columns) {
    if (!column.field) continue;
    const NodeField& field = kFields.at(*column.field);
    if (field.differing == Split || (exact && field.differing == SplitIfExact))
      key.push_back(field.value(single).text);
  }
  return key;
}

bool shows_partitions(const Layout& layout) {
  return std::ranges::any_of(layout.columns, [](const Column& column) {
    return column.field && kFields.at(*column.field).id.header == "PARTITION";
  });
}

std::vector<NodeRow> group_nodes(const ClusterStatus& status, const NodeQuery& query, const Layout& layout,
                                 const Style& style) {
  const std::set<std::string> named{query.nodes.begin(), query.nodes.end()};
  std::vector<NodeRow> rows;
  std::map<Strings, std::size_t> row_by_key;
  for (const Partition& partition : status.cluster.partitions) {
    if (!is_wanted(query, partition)) continue;
    const std::size_t rows_before = rows.size();
    for (const int position : partition.nodes) {
      NodeRow single{status, style, partition, {position}};
      if (!named.empty() && !named.contains(single.node(position).name)) continue;
      // A node that has lost a GPU is in service, and has a reason to show.
      const bool has_reason = query.reasons && query.states.matches({.drain = true}) &&
                              outage_of(status, position) && single.state(position).takes_jobs();
      if (!query.states.matches(single.state(position)) && !has_reason) continue;
      const std::size_t row =
          query.by_node
              ? rows.size()
              : row_by_key.try_emplace(group_key(single, layout, query.exact), rows.size()).first->second;
      if (row == rows.size()) {
        rows.push_back(std::move(single));
      } else {
        rows[row].nodes.insert(position);
      }
    }
    if (rows.size() == rows_before && !query.by_node && shows_partitions(layout)) {
      rows.push_back({status, style, partition, {}});
    }
  }
  return rows;
}

}  // namespace

std::vector<FieldName> node_field_names() { return names_of(kFields); }

Result<Listing> list_nodes(const ClusterStatus& status, const NodeQuery& query, const Style& style) {
  const Format format = query.format.value_or(Format{default_format(status.cluster, query)});
  const View view =
      TRY(parse_view(node_field_names(), format, query.order.value_or(query.by_node ? "N" : "#P,-t")));
  return list_rows(kFields, group_nodes(status, query, view.layout, style), view, style);
}

}  // namespace stoker::output
