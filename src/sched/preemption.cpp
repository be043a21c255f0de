#include "sched/preemption.h"

#include <map>

#include "slurm/account_words.h"

namespace stoker {
namespace {

using By = PreemptionRules::By;
using Suffices = std::function<bool(const Tenants&)>;

// The fewest victims are a set cover. After this many tries, a set with none to spare will do.
constexpr int kMostSetsTried = 2000;

// Keeps the start of `line` up to where it suffices, then spares whom it can, from the back.
Tenants take_from_front(const Tenants& line, const Suffices& suffices) {
  Tenants taken;
  for (const Tenant* tenant : line) {
    taken.push_back(tenant);
    if (suffices(taken)) break;
  }
  for (std::size_t i = taken.size() - 1; i-- > 0;) {
    Tenants fewer = taken;
    fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(i));
    if (suffices(fewer)) taken = std::move(fewer);
  }
  return taken;
}

// Adds `more` of `pool` to `chosen`, trying sets from the front of it first.
bool complete_set(Tenants& chosen, std::span<const Tenant* const> pool, std::size_t more, int& tries_left,
                  const Suffices& suffices) {
  if (more == 0) return tries_left-- > 0 && suffices(chosen);
  for (std::size_t last = more - 1; last < pool.size() && tries_left > 0; ++last) {
    chosen.push_back(pool[last]);
    if (complete_set(chosen, pool.first(last), more - 1, tries_left, suffices)) return true;
    chosen.pop_back();
  }
  return false;
}

std::pair<int, std::int64_t> bulk_of(const Tenant* tenant) {
  std::pair<int, std::int64_t> bulk;
  for (const auto& [node, room] : tenant->rooms) {
    for (const int count : room.gpus) bulk.first += count;
    bulk.second += room.cpus;
  }
  return bulk;
}

}  // namespace

std::string preemption_qos(const Cluster& cluster, const std::string& qos) {
  if (cluster.preemption.by != By::Qos) return {};
  return qos.empty() ? "normal" : lower(qos);
}

Tenant tenant_of(const Cluster& cluster, const JobRecord& job) {
  const PreemptionRules& rules = cluster.preemption;
  Tenant tenant{.job = job.id,
                .reservation = job.request.reservation,
                .qos = preemption_qos(cluster, job.request.qos),
                .started = *job.started,
                .exempt_until = *job.started + rules.exempt_time};
  if (job.is_preempted()) {
    tenant.gives_way_to = job.preemption->by;
    tenant.gone_by = job.preemption->grace_ends + cluster.settings.kill_wait;
  }
  const auto partition = std::ranges::find_if(
      cluster.partitions, [&](const Partition& one) { return contains(job.request.partitions, one.name); });
  if (rules.by == By::Partition && partition != cluster.partitions.end()) {
    tenant.mode = partition->preempt_mode.value_or(rules.mode);
    tenant.grace_time = partition->grace_time;
    tenant.tier = partition->priority_tier;
  }
  if (const Qos* qos = find_named(cluster.accounting.qos, tenant.qos);
      rules.by == By::Qos && qos != nullptr) {
    tenant.mode = qos->preempt_mode == "requeue"  ? PreemptMode::Requeue
                  : qos->preempt_mode == "cancel" ? PreemptMode::Cancel
                  : qos->preempt_mode == "off"    ? PreemptMode::Off
                                                  : rules.mode;
    tenant.grace_time = qos->grace_time;
    tenant.qos_priority = qos->priority;
  }
  return tenant;
}

bool qos_preempts(const Cluster& cluster, const std::string& qos, const std::string& other) {
  const Qos* own = qos.empty() || qos == other ? nullptr : find_named(cluster.accounting.qos, qos);
  return own != nullptr && contains(own->preempts, other);
}

int preemption_depth(const Cluster& cluster, const std::string& qos) {
  int depth = 0;
  // The bound is for a circle, which sacctmgr refuses.
  for (Strings row{qos}; !qos.empty() && depth < std::ssize(cluster.accounting.qos); ++depth) {
    Strings above;
    for (const Qos& one : cluster.accounting.qos) {
      if (std::ranges::any_of(row, [&](const std::string& name) { return contains(one.preempts, name); }))
        above.push_back(one.name);
    }
    if (above.empty()) break;
    row = std::move(above);
  }
  return depth;
}

bool may_preempt(const Cluster& cluster, const Want& want, const Tenant& tenant) {
  if (tenant.mode == PreemptMode::Off) return false;
  if (!tenant.reservation.empty() && tenant.reservation != want.reservation) return false;
  return cluster.preemption.by == By::Partition ? want.tier > tenant.tier
                                                : qos_preempts(cluster, want.preemption_qos, tenant.qos);
}

Tenants choose_victims(const Cluster& cluster, Tenants candidates, const Suffices& suffices) {
  std::map<std::string, int> depths;
  for (const Tenant* tenant : candidates) {
    if (!depths.contains(tenant->qos)) depths[tenant->qos] = preemption_depth(cluster, tenant->qos);
  }
  const auto class_of = [&](const Tenant* tenant) {
    return std::tuple{tenant->tier, tenant->qos_priority, -depths.at(tenant->qos)};
  };
  std::ranges::sort(candidates, [&](const Tenant* a, const Tenant* b) {
    return std::tuple{class_of(a), b->started, b->job} < std::tuple{class_of(b), a->started, a->job};
  });

  Tenants best = take_from_front(candidates, suffices);
  const auto highest = class_of(best.back());
  std::erase_if(candidates, [&](const Tenant* tenant) { return class_of(tenant) > highest; });

  Tenants largest_first = candidates;
  std::ranges::stable_sort(largest_first, std::greater{}, bulk_of);
  Tenants by_size = take_from_front(largest_first, suffices);
  // Among sets as small as that one, a younger may be found.
  const std::size_t largest_size = std::min(best.size() - 1, by_size.size());
  if (by_size.size() < best.size()) best = std::move(by_size);

  int tries_left = kMostSetsTried;
  for (std::size_t size = 1; size <= largest_size; ++size) {
    if (Tenants chosen; complete_set(chosen, candidates, size, tries_left, suffices)) return chosen;
  }
  return best;
}

}  // namespace stoker
