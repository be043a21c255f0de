#include "sched/timeline.h"

namespace stoker {

Timeline::Changes& Timeline::changes(int node) {
  const auto [entry, is_new] = changes_.try_emplace(node);
  if (is_new) {
    // A job past its limit is being ended, and gives its share back any moment now.
    for (const auto& [time, room] : outlook_[node].returns) entry->second[std::max(time, now_ + 1ms)] += room;
  }
  return entry->second;
}

Room Timeline::least_free(int node, Time from, Time to) {
  if (outlook_[node].drained) return {};
  Room free = outlook_[node].free;
  Room least = free;
  for (const auto& [time, change] : changes(node)) {
    if (time >= to) break;
    free += change;
    if (time <= from) {
      least = free;
    } else {
      least.lower_to(free);
    }
  }
  return least;
}

std::optional<Placement> Timeline::place_at(const Want& want, Time start) {
  // A job that may outlast the horizon has to clear every reservation, or a stream of them would starve a
  // wide job.
  const Time end = want.time_limit >= kPlanningHorizon ? Time::max() : start + want.time_limit;
  return place(want, nodes_, [&](int node) { return least_free(node, start, end); });
}

std::optional<Timeline::Slot> Timeline::reserve(const Want& want) {
  // Reservations only take room away, so a job cannot start before its twin ahead of it.
  Time& not_before = last_reserved_.try_emplace(&want, now_).first->second;
  std::set<Time> moments{not_before};
  for (const NodeChoice& choice : want.choices) {
    for (const int node : choice.nodes) {
      const Changes& all = changes(node);
      for (auto change = all.upper_bound(not_before); change != all.end(); ++change)
        moments.insert(change->first);
    }
  }
  for (const Time start : moments) {
    auto placement = place_at(want, start);
    if (!placement) continue;
    for (const Claim& claim : *placement) {
      changes(claim.node)[start] -= claim.room;
      changes(claim.node)[planned_end(start, want.time_limit)] += claim.room;
    }
    not_before = start;
    return Slot{start, *std::move(placement)};
  }
  return std::nullopt;
}

}  // namespace stoker
