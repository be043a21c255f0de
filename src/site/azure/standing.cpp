#include "site/azure/standing.h"

#include <set>

#include "slurm/hostlist.h"

namespace stoker::azure {
namespace {

struct LoggedEvent {
  Time time;
  std::string what;
  std::string host;
};

// A line that a kill has torn is passed over.
std::vector<LoggedEvent> events_in(std::string_view log) {
  std::vector<LoggedEvent> events;
  for (const std::string& line : words(log, "\n")) {
    const Strings fields = words(line);
    if (const auto time = fields.size() == 3 ? parse_number<std::uint32_t>(fields[0]) : std::nullopt)
      events.push_back({Time{Seconds{*time}}, fields[1], fields[2]});
  }
  return events;
}

}  // namespace

bool SlurmNode::has_failed() const {
  return is("down") && (reason.starts_with(kOurReason) || reason.starts_with("ResumeTimeout"));
}

std::string SlurmNode::summary() const {
  if (is("down")) return has_failed() ? "failed" : "down";
  if (is("powering_up")) return "starting";
  if (is_off()) return is("powering_down") ? "stopping" : "off";
  if (is("not_responding")) return "silent";
  return is("drain") ? "drained" : has_jobs() ? "busy" : "idle";
}

Strings node_query() {
  return words(
      "env SLURM_TIME_FORMAT=%s sinfo --all --noheader --Node "
      "--Format=NodeList:|,StateComplete:|,TimeStamp:|,Reason:");
}

Result<std::vector<SlurmNode>> parse_nodes(std::string_view output) {
  std::vector<SlurmNode> nodes;
  std::set<std::string> seen;  // it has a line for each of a node's partitions
  for (const std::string& line : words(output, "\n")) {
    const std::vector<std::string_view> fields = split(line, '|');
    if (fields.size() < 4) return fail("cannot read sinfo's line \"{}\"", line);
    SlurmNode node{std::string{trim(fields[0])}, words(lower(fields[1]), "+*~#%! "),
                   std::string{trim(join(std::span{fields}.subspan(3), "|"))},
                   Time{Seconds{parse_number<std::uint32_t>(trim(fields[2])).value_or(0)}}};
    if (node.reason == "none") node.reason.clear();
    if (!node.name.empty() && seen.insert(node.name).second) nodes.push_back(std::move(node));
  }
  // Or every machine would look like an orphan.
  if (nodes.empty()) return fail("Slurm lists no nodes");
  return nodes;
}

const Holding* NodeStanding::machine() const {
  const auto found = std::ranges::find(holdings, &kMachine, &Holding::kind);
  return found == holdings.end() ? nullptr : &*found;
}

std::vector<NodeStanding> standings_of(std::span<const SlurmNode> nodes, std::span<const Holding> machinery,
                                       const Blueprint& blueprint) {
  std::map<std::string, NodeStanding, decltype(&natural_less)> by_name{natural_less};
  std::set<std::string> hosts;
  for (const Host& host : blueprint.hosts()) hosts.insert(host.name);
  for (const Holding& holding : machinery) by_name[holding.host()].holdings.push_back(holding);
  // A node that was added to slurm.conf by hand is none of our business.
  for (const SlurmNode& node : nodes) {
    if (hosts.contains(node.name) || by_name.contains(node.name)) by_name[node.name].slurm = node;
  }
  std::vector<NodeStanding> standings;
  for (auto& [name, standing] : by_name) {
    standing.name = name;
    if (!name.empty() && !blueprint.is_head(name)) standings.push_back(std::move(standing));
  }
  return standings;
}

Repair repair_for(const NodeStanding& node, Time now, Seconds retry_time) {
  const bool bills = !node.holdings.empty();
  if (!node.slurm) return bills ? Repair::Delete : Repair::None;
  const SlurmNode& slurm = *node.slurm;
  if (slurm.has_failed()) {
    if (bills) return Repair::Delete;
    return now >= slurm.since + retry_time && !slurm.is("powering_down") ? Repair::Forgive : Repair::None;
  }
  if (slurm.is("powering_up")) return slurm.is("down") ? Repair::None : Repair::Start;
  if (slurm.is_off()) return bills ? Repair::Delete : Repair::None;
  if (node.machine() != nullptr && !node.is_stopped) return Repair::None;
  if (slurm.is("down") && !slurm.reason.starts_with("Not responding")) return Repair::None;
  return Repair::Mourn;
}

double past_hours(std::string_view log) {
  std::map<std::string, Time> up_since;
  Millis total{0};
  for (const LoggedEvent& event : events_in(log)) {
    if (event.what == "up") up_since.try_emplace(event.host, event.time);
    if (event.what != "down") continue;
    if (const auto start = up_since.extract(event.host)) total += std::max(0ms, event.time - start.mapped());
  }
  return in_seconds(total) / 3600;
}

std::optional<Time> barred_until(std::string_view log, std::string_view host) {
  constexpr int kDudsAtOnce = 3;
  constexpr int kMostDoublings = 4;
  int duds = 0;
  Time last;
  for (const LoggedEvent& event : events_in(log)) {
    if (event.host != host && event.host != "*") continue;
    if (event.what == "pardon") duds = 0;
    if (event.what != "dud") continue;
    ++duds;
    last = event.time;
  }
  if (duds < kDudsAtOnce) return std::nullopt;
  return last + 1h * (1 << std::min(duds - kDudsAtOnce, kMostDoublings));
}

}  // namespace stoker::azure
