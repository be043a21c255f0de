// Why a job waits, from the same tests that keep it waiting.
#include "model/sizes.h"
#include "sched/scheduler.h"
#include "slurm/quantities.h"

namespace stoker {

// What an explainer has found out.
struct Scheduler::Obstacles {
  Time now;
  Timeline firm;
  std::map<const Want*, Wait> reserved;
  std::map<std::pair<int, std::string>, JobId> heads;  // by partition and reservation
  std::map<std::string, Plan> plans;                   // by QOS
  // The same holds for all of a group but its first job, and those that have a slot or a promise.
  std::map<const Want*, Wait> of_followers;
  Wait latest;
};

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

std::optional<Wait> Scheduler::explain_promise(JobId job) const {
  if (!is_promised(job)) return std::nullopt;
  Wait wait{Reason::Resources, "jobs that are ending have its room, which is kept for it"};
  Strings victims;
  for (const auto& [id, tenant] : tenants_) {
    if (tenant.gives_way_to != job) continue;
    victims.push_back(std::to_string(id));
    wait.start = std::max(wait.start.value_or(tenant.gone_by), tenant.gone_by);
  }
  if (!victims.empty()) {
    wait.explanation =
        fmt::format("it has preempted job{} {}, and waits for {} to end", victims.size() > 1 ? "s" : "",
                    join(victims, ", "), victims.size() > 1 ? "them" : "it");
  }
  return wait;
}

// One that is not the job's own, and that it would meet if it started now. Maintenance goes first.
const Hold* Scheduler::hold_in_the_way(const Want& want, Time now) const {
  const Hold* found = nullptr;
  for (const Hold& hold : holds_) {
    if (hold.name == want.reservation ||
        hold.turn_within(now, planned_end(now, want.time_limit)) == nullptr ||
        std::ranges::none_of(want.choices.back().nodes, [&](int node) { return hold.parts.contains(node); }))
      continue;
    if (found == nullptr || (hold.is_maintenance && !found->is_maintenance)) found = &hold;
  }
  return found;
}

// If reservations would keep it waiting even with nothing running.
std::optional<Wait> Scheduler::explain_reserved(const Want& want, Time now) const {
  const Reservation* own = find_reservation(cluster_, want.reservation);
  if (own != nullptr && !own->is_active(now))
    return Wait{Reason::Reservation,
                fmt::format("reservation {} begins at {}", own->name, format_date(own->start))};
  const Hold* hold = hold_in_the_way(want, now);
  if (hold == nullptr) return std::nullopt;
  std::vector<NodeOutlook> idle;
  for (int node = 0; node < std::ssize(cluster_.nodes); ++node) idle.push_back({bookings_.in_service(node)});
  Timeline timeline{bookings_.inventory(), idle, now, holds_};
  if (Timeline::View{timeline, want}.place_at(now)) return std::nullopt;

  const Hold::Turn& turn = *hold->turn_within(now, Time::max());
  return Wait{
      hold->is_maintenance ? Reason::ReservedForMaintenance : Reason::ReservedForOthers,
      turn.start <= now
          ? fmt::format("reservation {} has what it needs until {}", hold->name, format_date(turn.end))
          : fmt::format("by its time limit, it could still be running when reservation {} begins at {}",
                        hold->name, format_date(turn.start))};
}

Wait Scheduler::explain_one(const Entry& entry, Obstacles& obstacles) const {
  if (auto wait = explain_promise(entry.rank.job)) return *std::move(wait);
  const auto& [want, group] = *entry.group;
  const auto undrained = [&](int node) {
    return bookings_.outlook()[node].drained ? Room{} : bookings_.inventory()[node].total;
  };
  if (group.stranded && !bookings_.withheld_from(want).empty() &&
      place(want, bookings_.inventory(), undrained))
    return {Reason::Resources, shortage(want)};
  if (group.stranded) return {Reason::ReqNodeNotAvail, "nodes that it needs are drained; sinfo -R says why"};
  if (const auto reserved = obstacles.reserved.find(&want); reserved != obstacles.reserved.end())
    return reserved->second;
  const JobId first = obstacles.heads.at({want.partition, want.reservation});
  if (first != entry.rank.job) return {Reason::Priority, fmt::format("job {} is ahead of it", first)};
  if (!place_now(want)) return {Reason::Resources, shortage(want)};
  if (!holds_.empty() && promised_.empty() && !Timeline::View{obstacles.firm, want}.place_at(obstacles.now)) {
    const Hold* other = hold_in_the_way(want, obstacles.now);
    if (!want.reservation.empty())
      return {Reason::Resources, fmt::format("too little is left of reservation {}", want.reservation)};
    if (other != nullptr)
      return {Reason::Resources, fmt::format("what is free is kept for reservation {}", other->name)};
  }
  return {Reason::Priority, "starting it now would delay a job that is ahead of it"};
}

Scheduler::Obstacles Scheduler::find_obstacles(Time now) const {
  Obstacles obstacles{now, firm_timeline(now)};
  std::map<std::pair<int, Rank>, const Want*> heads;
  for (const auto& [want, group] : groups_) {
    if (group.stranded) continue;
    if (auto wait = explain_reserved(want, now)) {
      obstacles.reserved.emplace(&want, *std::move(wait));
    } else {
      heads.emplace(std::pair{preemption_depth(cluster_, want.preemption_qos), *group.waiting.begin()},
                    &want);
    }
  }
  for (const auto& [order, want] : heads)
    obstacles.heads.emplace(std::pair{want->partition, want->reservation}, order.second.job);
  return obstacles;
}

const Wait& Scheduler::explain_entry(const Entry& entry, Obstacles& obstacles) const {
  const Time now = obstacles.now;
  const JobId job = entry.rank.job;
  const auto& [want, group] = *entry.group;
  Plan& plan =
      obstacles.plans.try_emplace(want.preemption_qos, *this, now, want.preemption_qos).first->second;
  plan.reserve_before(std::nullopt);
  const auto slot = plan.slots.find(job);
  const bool has_slot = slot != plan.slots.end() && slot->second.start <= now + kPlanningHorizon / 2;
  if (!has_slot && group.waiting.begin()->job != job && !is_promised(job)) {
    const auto [known, is_new] = obstacles.of_followers.try_emplace(&want);
    if (is_new) known->second = explain_one(entry, obstacles);
    return known->second;
  }
  Wait& wait = obstacles.latest = explain_one(entry, obstacles);
  if (!has_slot) return wait;
  wait.start = slot->second.start;
  for (const Claim& claim : slot->second.placement) wait.nodes.push_back(cluster_.nodes[claim.node].name);
  for (const Tenant* tenant : prey_of(want, now)) {
    if (tenant->exempt_until != wait.start || tenant->exempt_until <= now) continue;
    wait.explanation +=
        fmt::format("; it may preempt job {} once that has run for PreemptExemptTime", tenant->job);
    break;
  }
  return wait;
}

Scheduler::Explainer Scheduler::explainer(Time now) const {
  return [this, now, obstacles = std::shared_ptr<Obstacles>{}](JobId job) mutable -> const Wait* {
    const auto entries = entries_.find(job);
    if (entries == entries_.end()) return nullptr;
    if (!obstacles) obstacles = std::make_shared<Obstacles>(find_obstacles(now));
    const Entry& best = *std::ranges::min_element(entries->second, {}, [](const Entry& entry) {
      return std::pair{entry.group->second.stranded, entry.rank};
    });
    return &explain_entry(best, *obstacles);
  };
}

std::optional<Wait> Scheduler::explain(JobId job, Time now) const {
  const Explainer explain_job = explainer(now);
  const Wait* wait = explain_job(job);
  return wait != nullptr ? std::optional{*wait} : std::nullopt;
}

}  // namespace stoker
