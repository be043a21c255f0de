#include "sched/timeline.h"

namespace stoker {
namespace {

// With nothing below zero. Its shards stay as they are.
Room less(Room room, const Room& taken) {
  room.cpus = std::max<std::int64_t>(room.cpus - taken.cpus, 0);
  room.memory = std::max<MiB>(room.memory - taken.memory, 0);
  for (std::size_t kind = 0; kind < room.gpus.size(); ++kind)
    room.gpus[kind] = std::max(room.gpus[kind] - taken.gpus[kind], 0);
  return room;
}

Room greater_of(Room room, const Room& other) { return room += less(other, room); }

Time end_of_slot(const Hold* own, Time start, Time end) {
  const Hold::Turn* turn = own != nullptr ? own->turn_at(start) : nullptr;
  return turn != nullptr ? std::min(end, turn->end) : end;
}

}  // namespace

Timeline::Timeline(std::span<const NodeInventory> nodes, std::span<const NodeOutlook> outlook, Time now,
                   std::span<const Hold> holds)
    : nodes_(nodes), outlook_(outlook), now_(now), holds_(holds) {}

const Hold* Timeline::hold_named(const std::string& name) const {
  const auto found = std::ranges::find(holds_, name, &Hold::name);
  return found == holds_.end() ? nullptr : &*found;
}

void Timeline::add_guest(const Tenant& tenant) {
  const Hold* hold = hold_named(tenant.reservation);
  if (hold == nullptr) return;
  for (const auto& [node, room] : tenant.rooms) {
    guests_[{hold, node}][now_] += room;
    guests_[{hold, node}][std::max(tenant.end, soon())] -= room;
  }
}

Timeline::Changes& Timeline::changes(int node) {
  const auto [entry, is_new] = changes_.try_emplace(node);
  if (is_new) {
    entry->second[now_] = outlook_[node].free;
    // A job past its limit is being ended, and gives its share back any moment now.
    for (const auto& [time, room] : outlook_[node].returns) entry->second[std::max(time, soon())] += room;
  }
  return entry->second;
}

void Timeline::take(const Want& want, const Slot& slot) {
  const Hold* own = hold_named(want.reservation);
  const Time end = end_of_slot(own, slot.start, planned_end(slot.start, want.time_limit));
  for (const Claim& claim : slot.placement) {
    changes(claim.node)[slot.start] -= claim.room;
    changes(claim.node)[end] += claim.room;
    if (own == nullptr) continue;
    guests_[{own, claim.node}][slot.start] += claim.room;
    guests_[{own, claim.node}][end] -= claim.room;
  }
}

std::optional<Timeline::Slot> Timeline::reserve(const Want& want, Tenants gone) {
  // Slots only take room away, so a job cannot start before its twin ahead of it.
  Time& not_before = last_reserved_.try_emplace(&want, now_).first->second;
  View view{*this, want, std::move(gone)};
  std::set<Time> moments{not_before};
  for (const NodeChoice& choice : want.choices) {
    for (const int node : choice.nodes) {
      for (const auto& [time, room] : view.profile(node)) {
        if (time > not_before) moments.insert(time);
      }
    }
  }
  for (const Time start : moments) {
    auto placement = view.place_at(start);
    if (!placement) continue;
    Slot slot{not_before = start, *std::move(placement)};
    take(want, slot);
    return slot;
  }
  not_before = Time::max();
  return std::nullopt;
}

Timeline::View::View(Timeline& timeline, const Want& want, Tenants gone)
    : timeline_(timeline), want_(want), own_(timeline.hold_named(want.reservation)), gone_(std::move(gone)) {}

const Timeline::View::Profile& Timeline::View::profile(int node) {
  const auto [entry, is_new] = profiles_.try_emplace(node);
  Profile& profile = entry->second;
  if (!is_new) return profile;
  if (timeline_.outlook_[node].drained) return profile = {{timeline_.now_, Room{}}};
  if (!timeline_.holds_.empty() || !gone_.empty()) return profile = profile_among_holds(node);
  const Changes& changes = timeline_.changes(node);
  profile.reserve(changes.size());
  Room free;
  // It is below zero where a slot counts on preempting.
  for (const auto& [time, change] : changes) profile.emplace_back(time, less(free += change, {}));
  return profile;
}

Timeline::View::Profile Timeline::View::profile_among_holds(int node) {
  Changes changes = timeline_.changes(node);
  std::map<const Hold*, Changes> guests;
  for (const Hold& hold : timeline_.holds_) {
    if (!hold.parts.contains(node)) continue;
    guests[&hold] = timeline_.guests_[{&hold, node}];
    for (const Hold::Turn& turn : hold.turns) {
      changes.try_emplace(std::max(turn.start, timeline_.now_));
      if (turn.end != Time::max()) changes.try_emplace(std::max(turn.end, timeline_.now_));
    }
  }
  for (const Tenant* tenant : gone_) {
    const auto there = std::ranges::find(tenant->rooms, node, &std::pair<int, Room>::first);
    const Time from = std::max(tenant->exempt_until, timeline_.now_);
    if (there == tenant->rooms.end() || from >= tenant->end) continue;
    changes[from] += there->second;
    changes[tenant->end] -= there->second;
    if (const auto host = guests.find(timeline_.hold_named(tenant->reservation)); host != guests.end()) {
      host->second[from] -= there->second;
      host->second[tenant->end] += there->second;
    }
  }

  Profile profile;
  Room free;
  std::map<const Hold*, Room> used;
  for (const auto& [time, change] : changes) {
    free += change;
    for (const auto& [hold, uses] : guests) {
      const auto use = uses.find(time);
      used[hold] += use != uses.end() ? use->second : Room{};
    }
    profile.emplace_back(time, left_by_holds(node, time, less(free, {}), used));
  }
  return profile;
}

// `used` has an entry for each reservation on the node.
Room Timeline::View::left_by_holds(int node, Time time, const Room& free,
                                   const std::map<const Hold*, Room>& used) const {
  // Reservations count whole GPUs, so those that are shared are set aside until the end.
  const NodeInventory& inventory = timeline_.nodes_[node];
  const Room vacant = less({free.cpus, free.memory, inventory.unshared_gpus(free)}, {});
  Room shared = less(free, vacant);
  const auto left_of = [&](const Hold* hold, Room Hold::Part::*amount) {
    return less(hold->parts.at(node).*amount, in_whole_gpus(used.at(hold), inventory));
  };

  Room left = vacant;
  Room outside_maintenance = vacant;
  for (const auto& [hold, room] : used) {
    if (hold == own_ || hold->turn_at(time) == nullptr) continue;
    left = less(left, left_of(hold, &Hold::Part::kept));
    if (hold->is_maintenance)
      outside_maintenance = less(outside_maintenance, left_of(hold, &Hold::Part::kept));
    for (int gpu = 0; gpu < std::ssize(room.shards); ++gpu) {
      if (room.shards[gpu] > 0) shared.add_shards(gpu, -inventory.gpu_shards[inventory.kinds[gpu]]);
    }
  }
  if (own_ == nullptr) return left += shared;
  if (!used.contains(own_) || own_->turn_at(time) == nullptr) return {};
  // What its reservation keeps is a job's even where another overlaps it, unless that one is for maintenance.
  left = greater_of(left, left_of(own_, &Hold::Part::kept));
  left.lower_to(own_->is_maintenance ? vacant : outside_maintenance);
  left.lower_to(left_of(own_, &Hold::Part::most));
  return left += shared;
}

Room Timeline::View::least_free(int node, Time start) {
  // A job that may outlast the horizon has to clear every slot, or a stream of them would starve a wide job.
  const Time end =
      end_of_slot(own_, start, want_.time_limit >= kPlanningHorizon ? Time::max() : start + want_.time_limit);
  const Profile& amounts = profile(node);
  auto amount = std::prev(std::ranges::upper_bound(amounts, start, {}, &std::pair<Time, Room>::first));
  Room least = amount->second;
  for (; amount != amounts.end() && amount->first < end; ++amount) least.lower_to(amount->second);
  return least;
}

std::optional<Placement> Timeline::View::place_at(Time start) {
  return place(want_, timeline_.nodes_, [&](int node) { return least_free(node, start); });
}

}  // namespace stoker
