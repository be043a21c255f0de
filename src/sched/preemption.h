// Who may preempt whom, and the choice among those who may be.
#pragma once

#include <functional>
#include <span>

#include "model/job_record.h"
#include "sched/placement.h"

namespace stoker {

// A running job, as preemption and reservations see it.
struct Tenant {
  JobId job = 0;
  std::string reservation;
  PreemptMode mode = PreemptMode::Off;
  Seconds grace_time{0};
  int tier = 0;
  std::string qos;
  std::int64_t qos_priority = 0;
  Time started;
  Time exempt_until;
  JobId gives_way_to = 0;  // once it has been chosen
  Time gone_by;            // then, at the latest

  // The scheduler fills these in.
  Time end;
  std::vector<std::pair<int, Room>> rooms;  // by node
};
using Tenants = std::vector<const Tenant*>;

Tenant tenant_of(const Cluster& cluster, const JobRecord& job);

// What a job's QOS is called where that decides who preempts whom; else empty.
std::string preemption_qos(const Cluster& cluster, const std::string& qos);
bool qos_preempts(const Cluster& cluster, const std::string& qos, const std::string& other);
// How many QOS stand above this one, each preempting the next.
int preemption_depth(const Cluster& cluster, const std::string& qos);

// Whatever the time.
bool may_preempt(const Cluster& cluster, const Want& want, const Tenant& tenant);

// The jobs to stop so that `suffices` holds, as it must for all of `candidates`, and not for none. In this
// order: no job of a higher tier or QOS priority than need be; the fewest jobs; those that started last.
Tenants choose_victims(const Cluster& cluster, Tenants candidates,
                       const std::function<bool(const Tenants&)>& suffices);

}  // namespace stoker
