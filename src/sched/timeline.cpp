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

using Amounts = std::vector<std::pair<Time, Room>>;

// The one that holds at that time.
template <class Profile>
auto amount_at(Profile& amounts, Time time) {
  return std::prev(std::ranges::upper_bound(amounts, time, {}, &Amounts::value_type::first));
}

Amounts with_less(Amounts amounts, const Room& taken, Time start, Time end) {
  for (const Time edge : {start, end}) {
    if (const auto before = amount_at(amounts, edge); before->first != edge)
      amounts.insert(before + 1, {edge, before->second});
  }
  for (auto amount = amount_at(amounts, start); amount->first < end; ++amount) amount->second -= taken;
  return amounts;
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

inline const std::shared_ptr<const Timeline::Profile>& Timeline::profile(int node) {
  if (profiles_.empty()) profiles_.resize(outlook_.size());
  auto& known = profiles_[node];
  if (!known) known = make_profile(node);
  return known;
}

std::shared_ptr<const Timeline::Profile> Timeline::make_profile(int node) {
  const NodeOutlook& outlook = outlook_[node];
  if (outlook.drained) return std::make_shared<const Profile>(Profile{{now_, Room{}}});
  if (last_made_.second && outlook_[last_made_.first] == outlook) return last_made_.second;
  Profile amounts{{now_, outlook.free}};
  for (const auto& [time, room] : outlook.returns) {
    // A job past its limit is being ended, and gives its share back any moment now.
    const Time back = std::max(time, soon());
    if (back != amounts.back().first) amounts.emplace_back(back, Room{amounts.back().second});
    amounts.back().second += room;
  }
  last_made_ = {node, std::make_shared<const Profile>(std::move(amounts))};
  return last_made_.second;
}

void Timeline::take(const Want& want, const Slot& slot) {
  const Hold* own = hold_named(want.reservation);
  const Time end = end_of_slot(own, slot.start, planned_end(slot.start, want.time_limit));
  std::shared_ptr<const Profile> before;
  std::shared_ptr<const Profile> after;
  const Room* taken = nullptr;
  for (const Claim& claim : slot.placement) {
    if (profile(claim.node) != before || claim.room != *taken) {
      before = profile(claim.node);
      taken = &claim.room;
      after = std::make_shared<const Profile>(with_less(*before, claim.room, slot.start, end));
    }
    profiles_[claim.node] = after;
    if (own == nullptr) continue;
    guests_[{own, claim.node}][slot.start] += claim.room;
    guests_[{own, claim.node}][end] -= claim.room;
  }
}

std::optional<Timeline::Slot> Timeline::reserve(const Want& want, Tenants gone) {
  // Slots only take room away, so a job cannot start before its twin ahead of it.
  Time& not_before = last_reserved_.try_emplace(&want, now_).first->second;
  View view{*this, want, std::move(gone)};
  for (const Time start : view.promising_moments(not_before)) {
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

inline const Timeline::Profile& Timeline::View::profile(int node) {
  const bool is_common = (timeline_.holds_.empty() && gone_.empty()) || timeline_.outlook_[node].drained;
  return is_common ? *timeline_.profile(node) : own_profile(node);
}

const Timeline::Profile& Timeline::View::own_profile(int node) {
  const auto [entry, is_new] = profiles_.try_emplace(node);
  if (is_new) entry->second = profile_among_holds(node);
  return entry->second;
}

std::vector<Time> Timeline::View::promising_moments(Time earliest) {
  struct Moment {
    bool is_change = false;
    int more_nodes = 0;  // on which the job could start from then on
  };
  std::map<Time, Moment> moments{{earliest, {true}}};
  // In a reservation, a job may be cut short by its end.
  const Millis length = own_ != nullptr ? 0ms : std::min<Minutes>(want_.time_limit, kPlanningHorizon);
  const auto count_in = [&](int node, int twins) {
    const Profile& amounts = profile(node);
    std::optional<Time> fits_since;
    const auto close_spell = [&](Time end) {
      const auto since = std::exchange(fits_since, std::nullopt);
      if (!since || end - *since < length) return;
      moments[*since].more_nodes += twins;
      if (end != Time::max()) moments[end - length + 1ms].more_nodes -= twins;
    };
    for (auto amount = amount_at(amounts, earliest); amount != amounts.end(); ++amount) {
      const Time time = std::max(amount->first, earliest);
      moments[time].is_change = true;
      if (!has_least_room(want_.demand, timeline_.nodes_[node], less(amount->second, {}))) {
        close_spell(time);
      } else if (!fits_since) {
        fits_since = time;
      }
    }
    close_spell(Time::max());
  };
  for (const NodeChoice& choice : want_.choices) {
    for (auto first = choice.nodes.begin(); first != choice.nodes.end();) {
      const Profile* shared = &profile(*first);
      auto last = first + 1;
      while (last != choice.nodes.end() && *last == last[-1] + 1 && timeline_.nodes_[*last].is_twin &&
             &profile(*last) == shared)
        ++last;
      count_in(*first, static_cast<int>(last - first));
      first = last;
    }
  }

  std::vector<Time> promising;
  const int needed = fewest_nodes(want_, timeline_.nodes_);
  int nodes = 0;
  for (const auto& [time, moment] : moments) {
    nodes += moment.more_nodes;
    if (moment.is_change && nodes >= needed) promising.push_back(time);
  }
  return promising;
}

Timeline::Profile Timeline::View::profile_among_holds(int node) {
  Changes changes;
  Room before;
  for (const auto& [time, amount] : *timeline_.profile(node))
    changes[time] = Room{amount} -= std::exchange(before, amount);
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

const Room& Timeline::View::least_free(int node, Time start) {
  const Profile& amounts = profile(node);
  if (const std::pair asked{&amounts, start}; std::exchange(last_asked_, asked) == asked) return last_answer_;
  // A job that may outlast the horizon has to clear every slot, or a stream of them would starve a wide job.
  const Time end =
      end_of_slot(own_, start, want_.time_limit >= kPlanningHorizon ? Time::max() : start + want_.time_limit);
  auto amount = amount_at(amounts, start);
  Room least = amount->second;
  for (; amount != amounts.end() && amount->first < end; ++amount) least.lower_to(amount->second);
  return last_answer_ = less(std::move(least), {});
}

std::optional<Placement> Timeline::View::place_at(Time start) {
  return place(want_, timeline_.nodes_, [&](int node) { return least_free(node, start); });
}

}  // namespace stoker
