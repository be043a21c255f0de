#include "sched/scheduler.h"

namespace stoker {
namespace {

// The wants that have failed a test in this pass. Many differ only in their time limits, and a test looks at
// every node.
class Failures {
 public:
  void add(const Want& want) {
    if (failed_.size() < kMostKept) failed_.push_back(&want);
  }
  // Whether one asked for the same, and for no longer than this.
  bool include(const Want& want, Minutes longest) const {
    return std::ranges::any_of(failed_, [&](const Want* other) {
      return other->time_limit <= longest && other->demand == want.demand &&
             other->reservation == want.reservation && other->preemption_qos == want.preemption_qos &&
             other->choices == want.choices;
    });
  }

 private:
  // Where all differ, looking through them must not cost more than the tests.
  static constexpr std::size_t kMostKept = 256;

  std::vector<const Want*> failed_;
};

}  // namespace

Scheduler::Plan::Plan(const Scheduler& scheduler, Time now, std::string qos)
    : timeline(scheduler.firm_timeline(now)),
      scheduler_(scheduler),
      now_(now),
      qos_(std::move(qos)),
      next_(scheduler.queue_.begin()) {}

void Scheduler::Plan::reserve_before(std::optional<Rank> rank) {
  const auto end = scheduler_.queue_.end();
  for (; next_ != end && (!rank || next_->first < *rank) && std::ssize(slots) < kPlanDepth; ++next_) {
    const auto& [want, group] = *next_->second;
    const JobId job = next_->first.job;
    if (group.stranded || slots.contains(job) || scheduler_.is_promised(job) ||
        qos_preempts(scheduler_.cluster_, qos_, want.preemption_qos) || timeline.is_hopeless(want))
      continue;
    if (auto slot = timeline.reserve(want, scheduler_.prey_of(want, now_)))
      slots.emplace(job, *std::move(slot));
  }
}

void Scheduler::enqueue(JobId job, std::int64_t priority, const std::vector<Want>& wants, ArrayPlace place) {
  withdraw(job);
  if (place.array == 0) place.array = job;
  for (const Want& want : wants) {
    const Rank rank{-want.tier, -priority, place, job, want.partition};
    const auto [group, is_new] = groups_.try_emplace(want);
    if (is_new) group->second.stranded = is_stranded(want);
    if (rank < last_barred_) ++events_;
    group->second.waiting.insert(rank);
    queue_.emplace(rank, group);
    entries_[job].push_back({rank, group});
  }
}

void Scheduler::withdraw(JobId job) {
  const auto entries = entries_.extract(job);
  if (!entries) return;
  ++events_;
  for (const Entry& entry : entries.mapped()) {
    queue_.erase(entry.rank);
    entry.group->second.waiting.erase(entry.rank);
    if (entry.group->second.waiting.empty()) groups_.erase(entry.group);
  }
}

Timeline Scheduler::firm_timeline(Time now, std::span<const JobId> promised) const {
  Timeline timeline{bookings_.inventory(), bookings_.outlook(), now, holds_};
  for (const auto& [job, tenant] : tenants_) timeline.add_guest(tenant);
  for (const JobId job : promised) {
    const auto entries = entries_.find(job);
    if (entries == entries_.end()) continue;
    for (const Entry& entry : entries->second) {
      const Want& want = entry.group->first;
      auto placement = Timeline::View{timeline, want}.place_at(timeline.soon());
      if (!placement) continue;
      timeline.take(want, {timeline.soon(), *std::move(placement)});
      break;
    }
  }
  return timeline;
}

std::optional<Start> Scheduler::keep_promises(Time now) {
  std::erase_if(promised_, [&](JobId job) { return !entries_.contains(job); });
  for (const JobId job : std::vector{promised_}) {
    std::vector<JobId> others = promised_;
    const auto later = others.erase(std::ranges::find(others, job));
    Timeline beside_all = firm_timeline(now, others);
    // A later promise was made around this one. Placed first, it might take this one's nodes.
    Timeline beside_earlier = firm_timeline(now, {others.begin(), later});
    bool holds = false;
    for (const Entry& entry : entries_.at(job)) {
      const Want& want = entry.group->first;
      if (const auto placement = Timeline::View{beside_all, want}.place_at(now))
        return Start{job, want.partition, want.time_limit, bookings_.choose(*placement)};
      holds = holds || Timeline::View{beside_earlier, want}.place_at(beside_earlier.soon());
    }
    if (!holds) forget_promise(job);
  }
  return std::nullopt;
}

Tenants Scheduler::prey_of(const Want& want, Time now) const {
  Tenants prey;
  for (const auto& [job, tenant] : tenants_) {
    if (tenant.end > now && may_preempt(cluster_, want, tenant)) prey.push_back(&tenant);
  }
  return prey;
}

// A quick look, at running jobs alone.
bool Scheduler::could_make_room(const Want& want, const Tenants& prey, Time now) const {
  std::unordered_map<int, Room> freed;
  for (const auto& [job, tenant] : tenants_) {
    const bool goes = tenant.end <= now ? may_preempt(cluster_, want, tenant) || !prey.empty()
                                        : tenant.exempt_until <= now && may_preempt(cluster_, want, tenant);
    if (!goes) continue;
    for (const auto& [node, room] : tenant.rooms) freed[node] += room;
  }
  return !freed.empty() && place(want, bookings_.inventory(), [&](int node) {
    const NodeOutlook& outlook = bookings_.outlook()[node];
    return outlook.drained ? Room{} : Room{outlook.free} += freed[node];
  });
}

// The plan says what the job may have without delaying those ahead, and `firm` what is really there.
std::optional<Start> Scheduler::try_to_start(JobId job, const Want& want, Plan& plan, Timeline& firm,
                                             Time now) {
  Tenants prey = prey_of(want, now);
  Timeline::View fair{plan.timeline, want, prey};
  const auto place_without = [&](const Tenants& victims, Time start) {
    Timeline::View real{firm, want, victims};
    return place(want, bookings_.inventory(), [&](int node) {
      Room room = fair.least_free(node, start);
      if (!prey.empty()) room.lower_to(real.least_free(node, start));
      return room;
    });
  };
  Start start{job, want.partition, want.time_limit};
  if (const auto placement = place_without({}, now)) {
    start.allocation = bookings_.choose(*placement);
    return start;
  }
  if (!could_make_room(want, prey, now)) return std::nullopt;

  const auto suffices = [&](const Tenants& victims) {
    return place_without(victims, firm.soon()).has_value();
  };
  Tenants candidates = prey;
  std::erase_if(candidates, [&](const Tenant* tenant) { return tenant->exempt_until > now; });
  if (!suffices(candidates)) return std::nullopt;
  promise(job);
  // Those that are leaving anyway may be enough.
  if (suffices({})) return start;
  for (const Tenant* victim : choose_victims(cluster_, std::move(candidates), suffices))
    start.victims.push_back(victim->job);
  return start;
}

std::optional<Start> Scheduler::next(Time now) {
  if (auto start = keep_promises(now)) return start;

  // Reservations and preemption go by the clock. Without them, only an event can change a verdict.
  if (!holds_.empty() || !tenants_.empty() || !promised_.empty()) ++events_;

  // Only a group's first job is a candidate: what bars it bars those behind it too. A job is tried before
  // those that it could preempt, or they would start only to be stopped.
  std::vector<std::tuple<int, Rank, Groups::value_type*>> candidates;
  for (auto& entry : groups_) {
    const auto& [want, group] = entry;
    if (group.barred_at == events_ || (group.full_at == gains_ && tenants_.empty())) continue;
    const auto first =
        std::ranges::find_if(group.waiting, [&](const Rank& rank) { return !is_promised(rank.job); });
    if (first != group.waiting.end())
      candidates.emplace_back(preemption_depth(cluster_, want.preemption_qos), *first, &entry);
  }
  if (candidates.empty()) return std::nullopt;
  std::ranges::sort(candidates);

  Timeline firm = firm_timeline(now);
  std::map<std::string, Plan> plans;
  Failures without_room;
  Failures barred;
  for (const auto& [depth, rank, entry] : candidates) {
    auto& [want, group] = *entry;
    if (is_promised(rank.job)) continue;  // just now, in another of its partitions
    if (without_room.include(want, Minutes::max())) group.full_at = gains_;
    if (group.full_at != gains_ && !place_now(want)) {
      group.full_at = gains_;
      without_room.add(want);
    }
    if (group.full_at == gains_ && (tenants_.empty() || !could_make_room(want, prey_of(want, now), now)))
      continue;
    std::optional<Start> start;
    // Without preemption, the plan only takes more room away as it goes down the queue.
    if (!tenants_.empty() || !barred.include(want, want.time_limit)) {
      Plan& plan = plans.try_emplace(want.preemption_qos, *this, now, want.preemption_qos).first->second;
      plan.reserve_before(rank);
      start = try_to_start(rank.job, want, plan, firm, now);
      if (!start) barred.add(want);
    }
    if (!start) {
      group.barred_at = events_;
      last_barred_ = std::max(last_barred_.value_or(rank), rank);
      continue;
    }
    if (!start->allocation.empty() || !start->victims.empty()) return start;
    // It has only been promised room, which the others must now plan around.
    firm = firm_timeline(now);
    plans.clear();
  }
  return std::nullopt;
}

void Scheduler::occupy(JobId job, const Allocation& allocation, Time end, std::optional<Tenant> tenant) {
  bookings_.release(job);
  bookings_.book(job, allocation, end);
  ++events_;
  tenants_.erase(job);
  if (!tenant) return;
  tenant->end = end;
  tenant->rooms = bookings_.rooms_of(job);
  tenants_.emplace(job, *std::move(tenant));
}

void Scheduler::release(JobId job) {
  bookings_.release(job);
  tenants_.erase(job);
  ++gains_;
  ++events_;
}

void Scheduler::read_reservations() {
  ++events_;
  holds_.clear();
  for (const Reservation& reservation : cluster_.reservations)
    holds_.push_back(hold_of(reservation, cluster_, bookings_.inventory()));
}

Room Scheduler::in_use_at(int node, Time time, const std::string& reservation) const {
  const auto& returns = bookings_.outlook()[node].returns;
  Room used;
  for (auto entry = returns.upper_bound(time); entry != returns.end(); ++entry) used += entry->second;
  for (const auto& [job, tenant] : tenants_) {
    if (tenant.reservation != reservation || tenant.end <= time) continue;
    for (const auto& [where, room] : tenant.rooms) used -= where == node ? room : Room{};
  }
  return used;
}

void Scheduler::set_drained(int node, bool drained) {
  bookings_.set_drained(node, drained);
  ++gains_;
  ++events_;
  for (auto& [want, group] : groups_) group.stranded = is_stranded(want);
}

void Scheduler::withhold(int node, std::vector<WithheldGpu> gpus) {
  if (gpus == bookings_.withheld(node)) return;
  bookings_.withhold(node, std::move(gpus));
  set_drained(node, bookings_.outlook()[node].drained);
}

std::vector<WithheldGpu> Scheduler::withheld_from(JobId job) const {
  const auto entries = entries_.find(job);
  if (entries == entries_.end()) return {};
  for (const Entry& entry : entries->second) {
    if (auto gpus = bookings_.withheld_from(entry.group->first); !gpus.empty()) return gpus;
  }
  return {};
}

bool Scheduler::awaits_withheld() const {
  return std::ranges::any_of(
      groups_, [&](const auto& group) { return !bookings_.withheld_from(group.first).empty(); });
}

bool Scheduler::is_stranded(const Want& want) const {
  return !place(want, bookings_.inventory(), [&](int node) { return bookings_.in_service(node); });
}

std::optional<Placement> Scheduler::place_now(const Want& want) const {
  return place(want, bookings_.inventory(), [&](int node) { return bookings_.outlook()[node].usable(); });
}

}  // namespace stoker
