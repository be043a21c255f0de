// Decides which waiting job starts next, and where. Pure: events and the time go in, decisions come out.
//
// Jobs are ranked by partition tier, then priority. One may start out of turn only where it disturbs none of
// the slots planned for those ahead of it (conservative backfill), so the first waiting job is never delayed
// and none starves. Slots count CPUs, memory and GPUs rather than whole nodes, so even on one machine a CPU
// job passes one that waits for a GPU.
//
// A job plans as if those that it may preempt, running or waiting, were not there. Once it has had some
// stopped, their room is promised to it, and no job of any rank can take that.
//
// Jobs that want the same thing are tested once, and not again until something is given back.
// That keeps a submission into a deep queue as cheap as one into an empty queue.
#pragma once

#include "model/job_record.h"
#include "sched/bookings.h"

namespace stoker {

struct Start {
  JobId job = 0;
  int partition = 0;
  Minutes time_limit{};
  Allocation allocation;
  // If there are any, the job cannot start yet and has no allocation. The caller must have them give way.
  std::vector<JobId> victims;
};

struct Wait {
  Reason reason = Reason::Priority;
  std::string explanation;
  std::optional<Time> start;  // unknown behind a job without a time limit, and far back in the queue
  Strings nodes;
};

// Orders jobs of equal priority: an array's tasks go by their indices, whatever ids they were given.
struct ArrayPlace {
  JobId array = 0;  // for a job that is in none, 0 or its own id
  int task = 0;

  auto operator<=>(const ArrayPlace&) const = default;
};

class Scheduler {
 public:
  // How many waiting jobs get a slot.
  static constexpr int kPlanDepth = 64;

  // `cluster` must outlive it.
  explicit Scheduler(const Cluster& cluster) : cluster_(cluster), bookings_(cluster) { read_reservations(); }

  const Bookings& bookings() const { return bookings_; }

  // Each of `wants` must fit the idle cluster.
  void enqueue(JobId job, std::int64_t priority, const std::vector<Want>& wants, ArrayPlace place = {});
  void withdraw(JobId job);

  // The next job to start, if any. Nothing changes until the caller has it `occupy` its allocation and
  // withdraws it; an array stays queued while its tasks occupy under ids of their own.
  std::optional<Start> next(Time now);
  // Also moves the end of a job that is running already.
  // One whose end has come is taken to be leaving. Without a `tenant`, it is in no reservation and is safe.
  void occupy(JobId job, const Allocation& allocation, Time end, std::optional<Tenant> tenant = {});
  void release(JobId job);
  void set_drained(int node, bool drained);
  // After any change to the cluster's.
  void read_reservations();
  // What jobs outside that reservation may still hold of the node then.
  Room in_use_at(int node, Time time, const std::string& reservation) const;
  // `next` promises by itself. A promise lapses when the job leaves the queue, or the room will not do.
  void promise(JobId job) {
    if (!is_promised(job)) promised_.push_back(job);
  }
  void forget_promise(JobId job) { std::erase(promised_, job); }
  const std::vector<JobId>& promised() const { return promised_; }
  void withhold(int node, std::vector<WithheldGpu> gpus);
  // The withheld GPUs that a queued job could otherwise have, or that any could.
  std::vector<WithheldGpu> withheld_from(JobId job) const;
  bool awaits_withheld() const;
  // It would not fit the nodes in service even if they were idle.
  bool is_stranded(const Want& want) const;

  // If it is queued: from the same tests that keep it waiting.
  std::optional<Wait> explain(JobId job, Time now) const;
  // The same for many jobs, while nothing changes. An answer is good until the next; null for nothing.
  using Explainer = std::function<const Wait*(JobId)>;
  Explainer explainer(Time now) const;

 private:
  struct Rank {
    int tier_descending = 0;
    std::int64_t priority_descending = 0;
    ArrayPlace place;
    JobId job = 0;
    int partition = 0;

    auto operator<=>(const Rank&) const = default;
  };
  // The jobs that have the same Want.
  struct Group {
    std::set<Rank> waiting;
    std::uint64_t full_at = 0;    // the value of `gains_` when it last found no room
    std::uint64_t barred_at = 0;  // the value of `events_` when the plan last kept its first job waiting
    bool stranded = false;
  };
  using Groups = std::map<Want, Group>;
  struct Entry {
    Rank rank;
    Groups::iterator group;
  };
  class Plan;
  struct Obstacles;

  bool is_promised(JobId job) const { return std::ranges::find(promised_, job) != promised_.end(); }
  // Of running jobs and reservations, with the room taken that is promised: to all, or to those.
  Timeline firm_timeline(Time now) const { return firm_timeline(now, promised_); }
  Timeline firm_timeline(Time now, std::span<const JobId> promised) const;
  std::optional<Start> keep_promises(Time now);
  // The running jobs that such a job may preempt, now or later.
  Tenants prey_of(const Want& want, Time now) const;
  bool could_make_room(const Want& want, const Tenants& prey, Time now) const;
  std::optional<Start> try_to_start(JobId job, const Want& want, Plan& plan, Timeline& firm, Time now);

  std::optional<Placement> place_now(const Want& want) const;
  // scheduler_waits.cpp
  Obstacles find_obstacles(Time now) const;
  const Wait& explain_entry(const Entry& entry, Obstacles& obstacles) const;
  Wait explain_one(const Entry& entry, Obstacles& obstacles) const;
  std::optional<Wait> explain_promise(JobId job) const;
  std::optional<Wait> explain_reserved(const Want& want, Time now) const;
  const Hold* hold_in_the_way(const Want& want, Time now) const;
  std::string shortage(const Want& want) const;

  const Cluster& cluster_;
  Bookings bookings_;
  std::vector<Hold> holds_;
  std::map<JobId, Tenant> tenants_;
  std::vector<JobId> promised_;  // the oldest promise first
  Groups groups_;
  std::map<Rank, Groups::iterator> queue_;
  std::unordered_map<JobId, std::vector<Entry>> entries_;
  std::uint64_t gains_ = 1;          // counts the events that can make room
  std::uint64_t events_ = 1;         // and those that can change the plan for a job that it keeps waiting
  std::optional<Rank> last_barred_;  // none of those has been further back
};

// Walks the queue from its head, reserving a slot for each job but those that `qos` preempts.
class Scheduler::Plan {
 public:
  Plan(const Scheduler& scheduler, Time now, std::string qos);

  // For the jobs ahead of `rank`, or for all.
  void reserve_before(std::optional<Rank> rank);

  Timeline timeline;
  std::unordered_map<JobId, Timeline::Slot> slots;

 private:
  const Scheduler& scheduler_;
  Time now_;
  std::string qos_;
  std::map<Rank, Groups::iterator>::const_iterator next_;
};

}  // namespace stoker
