// Decides which waiting job starts next, and where. Pure: events and the time go in, decisions come out.
//
// Jobs are ranked by partition tier, then priority. One may start out of turn only
// where it disturbs none of the reservations made for those ahead of it (conservative backfill),
// so the first waiting job is never delayed and none starves. Reservations count CPUs, memory and
// GPUs rather than whole nodes, so even on one machine a CPU job passes one that waits for a GPU.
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
};

struct Wait {
  Reason reason = Reason::Priority;
  std::string explanation;
  std::optional<Time> start;  // unknown behind a job without a time limit, and far back in the queue
  Strings nodes;
};

class Scheduler {
 public:
  // How many waiting jobs get a reservation.
  static constexpr int kPlanDepth = 64;

  // `cluster` must outlive it.
  explicit Scheduler(const Cluster& cluster) : cluster_(cluster), bookings_(cluster) {}

  const Bookings& bookings() const { return bookings_; }

  // Each of `wants` must fit the idle cluster.
  void enqueue(JobId job, std::int64_t priority, const std::vector<Want>& wants);
  void withdraw(JobId job);

  // The next job to start, if any. Nothing changes until the caller has it `occupy` its allocation and
  // withdraws it; an array stays queued while its tasks occupy under ids of their own.
  std::optional<Start> next(Time now);
  // Also moves the end of a job that is running already.
  void occupy(JobId job, const Allocation& allocation, Time end);
  void release(JobId job);
  void set_drained(int node, bool drained);
  void withhold(int node, std::vector<WithheldGpu> gpus);
  // The withheld GPUs that a queued job could otherwise have, or that any could.
  std::vector<WithheldGpu> withheld_from(JobId job) const;
  bool awaits_withheld() const;

  // For each of these that is queued: from the same tests that keep it waiting.
  std::unordered_map<JobId, Wait> explain(std::span<const JobId> jobs, Time now);

 private:
  struct Rank {
    int tier_descending = 0;
    std::int64_t priority_descending = 0;
    JobId job = 0;
    int partition = 0;

    auto operator<=>(const Rank&) const = default;
  };
  // The jobs that have the same Want.
  struct Group {
    std::set<Rank> waiting;
    std::uint64_t full_at = 0;  // the value of `gains_` when it last found no room
    bool stranded = false;      // it would not fit the nodes in service even if they were idle
  };
  using Groups = std::map<Want, Group>;
  struct Entry {
    Rank rank;
    Groups::iterator group;
  };
  class Plan;

  bool is_stranded(const Want& want) const;
  std::optional<Placement> place_now(const Want& want) const;
  Wait explain_one(const Entry& entry, const std::map<int, JobId>& first_in_partition) const;
  std::string shortage(const Want& want) const;

  const Cluster& cluster_;
  Bookings bookings_;
  Groups groups_;
  std::map<Rank, Groups::iterator> queue_;
  std::unordered_map<JobId, std::vector<Entry>> entries_;
  std::uint64_t gains_ = 1;  // counts the events that can make room
};

}  // namespace stoker
