#include "slurm/output/node_state.h"

#include <array>

#include "model/withheld_gpu.h"

namespace stoker::output {
namespace {

using Base = NodeState::Base;

// In the order of Base.
constexpr auto kNames = std::to_array<std::string_view>({"down", "idle", "allocated", "mixed"});
constexpr auto kShortNames = std::to_array<std::string_view>({"down", "idle", "alloc", "mix"});

struct Test {
  std::string_view names;
  bool (*holds)(NodeState);
};

constexpr auto kTests = std::to_array<Test>({
    {"alloc allocated", [](NodeState state) { return state.is_busy(); }},
    {"down", [](NodeState state) { return state.base == Base::Down; }},
    {"drain", [](NodeState state) { return state.drain; }},
    {"drained", [](NodeState state) { return state.drain && !state.is_busy(); }},
    {"draining drng", [](NodeState state) { return state.drain && state.is_busy(); }},
    {"idle", [](NodeState state) { return state.base == Base::Idle; }},
    {"maint", [](NodeState state) { return state.maintenance; }},
    {"reserved resv", [](NodeState state) { return state.reserved; }},
    {"mix mixed", [](NodeState state) { return state.base == Base::Mixed; }},
    {"all", [](NodeState) { return true; }},
    // Slurm's nodes have these too.
    {"blocked cloud comp completing error fail failing future futr inval no_respond npc perfctrs "
     "planned "
     "plnd power_down powered_down powering_down power_up powering_up reboot reboot^ reboot_issued "
     "reboot_requested unk unknown",
     [](NodeState) { return false; }},
});

std::string with_reservation(NodeState state, std::string_view name, const char* reserved) {
  if (state.base == Base::Idle && !state.drain && state.reserved)
    return state.maintenance ? "maint" : reserved;
  return fmt::format("{}{}", name, state.maintenance ? "$" : "");
}

}  // namespace

NodeState NodeState::of(const Node& node, const NodeStatus& status) {
  NodeState state{.drain = !status.drain_reason.empty(),
                  .reserved = status.is_reserved,
                  .maintenance = status.is_in_maintenance};
  if (status.cpus > 0) state.base = status.cpus < node.cpus ? Base::Mixed : Base::Allocated;
  if (!node.down_reason.empty()) state.base = Base::Down;
  return state;
}

int NodeState::rank() const { return static_cast<int>(base) + (drain ? static_cast<int>(kNames.size()) : 0); }

std::string NodeState::name() const {
  return with_reservation(*this,
                          !drain      ? kNames.at(static_cast<std::size_t>(base))
                          : is_busy() ? "draining"
                                      : "drained",
                          "reserved");
}

std::string NodeState::short_name() const {
  return with_reservation(*this,
                          !drain      ? kShortNames.at(static_cast<std::size_t>(base))
                          : is_busy() ? "drng"
                                      : "drain",
                          "resv");
}

std::string NodeState::full_name() const {
  return fmt::format("{}{}{}{}", kNames.at(static_cast<std::size_t>(base)), drain ? "+drain" : "",
                     maintenance ? "+maintenance" : "", reserved ? "+reserved" : "");
}

std::optional<Outage> outage_of(const ClusterStatus& status, int node) {
  const NodeStatus& load = status.nodes.at(node);
  if (!load.drain_reason.empty()) return Outage{load.drain_reason, load.drained_by, load.drained_at};
  const std::string& down_reason = status.cluster.nodes.at(node).down_reason;
  if (!down_reason.empty()) return Outage{down_reason, std::nullopt, status.started};
  std::optional<Outage> outage;
  for (const WithheldGpu& gpu : load.withheld) {
    if (gpu.is_broken())
      outage = {(outage ? outage->reason + "; " : "") + describe_withheld(gpu), std::nullopt, gpu.since};
  }
  return outage;
}

Result<NodeStateFilter> NodeStateFilter::parse(std::string_view text) {
  NodeStateFilter filter;
  filter.needs_all_ = contains(text, '&');
  for (const std::string& word : words(text, ",&")) {
    const bool negated = word.starts_with('~');
    const std::string name = lower(word.substr(negated ? 1 : 0));
    const auto test =
        std::ranges::find_if(kTests, [&](const Test& t) { return contains(words(t.names), name); });
    if (test == kTests.end()) {
      return fail("Bad state string: \"{}\"", word)
          .advise(
              "Nodes here are idle, mixed, allocated, down, drain, draining, drained, reserved or maint.");
    }
    filter.terms_.push_back({test->holds, negated});
  }
  return filter;
}

bool NodeStateFilter::matches(NodeState state) const {
  const auto holds = [&](const Term& term) { return term.holds(state) != term.negated; };
  return needs_all_ || terms_.empty() ? std::ranges::all_of(terms_, holds)
                                      : std::ranges::any_of(terms_, holds);
}

}  // namespace stoker::output
