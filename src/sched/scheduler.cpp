#include "sched/scheduler.h"

#include "model/sizes.h"

namespace stoker {

// Walks the queue from its head, reserving a slot for each job.
class Scheduler::Plan {
 public:
  Plan(const Scheduler& scheduler, Time now)
      : timeline(scheduler.bookings_.inventory(), scheduler.bookings_.outlook(), now),
        next_(scheduler.queue_.begin()),
        end_(scheduler.queue_.end()) {}

  // For the jobs ahead of `rank`, or for all.
  void reserve_before(std::optional<Rank> rank) {
    for (; next_ != end_ && (!rank || next_->first < *rank) && std::ssize(slots) < kPlanDepth; ++next_) {
      const auto& [want, group] = *next_->second;
      if (group.stranded || slots.contains(next_->first.job)) continue;
      if (auto slot = timeline.reserve(want)) slots.emplace(next_->first.job, *std::move(slot));
    }
  }

  Timeline timeline;
  std::unordered_map<JobId, Timeline::Slot> slots;

 private:
  std::map<Rank, Groups::iterator>::const_iterator next_;
  std::map<Rank, Groups::iterator>::const_iterator end_;
};

void Scheduler::enqueue(JobId job, std::int64_t priority, const std::vector<Want>& wants) {
  withdraw(job);
  for (const Want& want : wants) {
    const Rank rank{-want.tier, -priority, job, want.partition};
    const auto [group, is_new] = groups_.try_emplace(want);
    if (is_new) group->second.stranded = is_stranded(want);
    group->second.waiting.insert(rank);
    queue_.emplace(rank, group);
    entries_[job].push_back({rank, group});
  }
}

void Scheduler::withdraw(JobId job) {
  const auto entries = entries_.extract(job);
  if (!entries) return;
  for (const Entry& entry : entries.mapped()) {
    queue_.erase(entry.rank);
    entry.group->second.waiting.erase(entry.rank);
    if (entry.group->second.waiting.empty()) groups_.erase(entry.group);
  }
}

std::optional<Start> Scheduler::next(Time now) {
  // Only a group's first job is a candidate: what bars it bars those behind it too.
  std::map<Rank, const Want*> candidates;
  for (auto& [want, group] : groups_) {
    if (group.full_at == gains_) continue;
    if (place_now(want)) {
      candidates.emplace(*group.waiting.begin(), &want);
    } else {
      group.full_at = gains_;
    }
  }
  Plan plan{*this, now};
  for (const auto& [rank, want] : candidates) {
    plan.reserve_before(rank);
    const auto placement = plan.slots.empty() ? place_now(*want) : plan.timeline.place_at(*want, now);
    if (placement) return Start{rank.job, want->partition, want->time_limit, bookings_.choose(*placement)};
  }
  return std::nullopt;
}

void Scheduler::occupy(JobId job, const Allocation& allocation, Time end) {
  bookings_.release(job);
  bookings_.book(job, allocation, end);
}

void Scheduler::release(JobId job) {
  bookings_.release(job);
  ++gains_;
}

void Scheduler::set_drained(int node, bool drained) {
  bookings_.set_drained(node, drained);
  ++gains_;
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

std::string Scheduler::shortage(const Want& want) const {
  const auto inventory = bookings_.inventory();
  Need needed;
  for (const Claim& claim : place_on_idle(want, inventory).value_or(Placement{})) {
    needed.cpus += claim.room.cpus;
    needed.memory += claim.room.memory;
    needed.gpus += inventory[claim.node].gpus_of_type(claim.room, want.demand.gpu_type);
  }
  Need free;
  for (const int node : want.choices.back().nodes) {
    const Room room = bookings_.outlook()[node].usable();
    free.cpus += room.cpus;
    free.memory += room.memory;
    free.gpus += inventory[node].gpus_of_type(room, want.demand.gpu_type);
  }
  const auto has_shards = [&](int node) {
    return inventory[node]
        .gpu_for_shards(bookings_.outlook()[node].usable(), want.demand.gpu_type, want.demand.shards)
        .has_value();
  };
  if (want.demand.shards > 0 && std::ranges::none_of(want.choices.back().nodes, has_shards))
    return fmt::format("it needs {}, and no GPU has so many free", counted(want.demand.shards, "shard"));
  if (needed.gpus > free.gpus)
    return fmt::format("it needs {}, with {} free", counted(needed.gpus, "GPU"), free.gpus);
  if (needed.cpus > free.cpus)
    return fmt::format("it needs {}, with {} free", counted(needed.cpus, "CPU"), free.cpus);
  if (needed.memory > free.memory) {
    return fmt::format("it needs {} of memory, with {} free", human_memory(needed.memory),
                       human_memory(free.memory));
  }
  return "what is free is not together on the nodes that it needs";
}

Wait Scheduler::explain_one(const Entry& entry, const std::map<int, JobId>& first_in_partition) const {
  const auto& [want, group] = *entry.group;
  const auto undrained = [&](int node) {
    return bookings_.outlook()[node].drained ? Room{} : bookings_.inventory()[node].total;
  };
  if (group.stranded && !bookings_.withheld_from(want).empty() &&
      place(want, bookings_.inventory(), undrained))
    return {Reason::Resources, shortage(want)};
  if (group.stranded) return {Reason::ReqNodeNotAvail, "nodes that it needs are drained; sinfo -R says why"};
  const JobId first = first_in_partition.at(entry.rank.partition);
  if (first != entry.rank.job) return {Reason::Priority, fmt::format("job {} is ahead of it", first)};
  if (place_now(want)) return {Reason::Priority, "starting it now would delay a job that is ahead of it"};
  return {Reason::Resources, shortage(want)};
}

std::unordered_map<JobId, Wait> Scheduler::explain(std::span<const JobId> jobs, Time now) {
  std::unordered_map<JobId, Wait> waits;
  if (std::ranges::none_of(jobs, [&](JobId job) { return entries_.contains(job); })) return waits;

  std::map<Rank, JobId> heads;
  for (const auto& [want, group] : groups_) {
    if (!group.stranded) heads.emplace(*group.waiting.begin(), group.waiting.begin()->job);
  }
  std::map<int, JobId> first_in_partition;
  for (const auto& [rank, job] : heads) first_in_partition.emplace(rank.partition, job);
  Plan plan{*this, now};
  plan.reserve_before(std::nullopt);

  for (const JobId job : jobs) {
    const auto entries = entries_.find(job);
    if (entries == entries_.end()) continue;
    const Entry& best = *std::ranges::min_element(entries->second, {}, [](const Entry& entry) {
      return std::pair{entry.group->second.stranded, entry.rank};
    });
    Wait& wait = waits[job] = explain_one(best, first_in_partition);
    const auto slot = plan.slots.find(job);
    if (slot == plan.slots.end() || slot->second.start > now + kPlanningHorizon / 2) continue;
    wait.start = slot->second.start;
    for (const Claim& claim : slot->second.placement) wait.nodes.push_back(cluster_.nodes[claim.node].name);
  }
  return waits;
}

}  // namespace stoker
