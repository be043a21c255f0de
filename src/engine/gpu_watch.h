// Decides whether the real GPUs may be handed out: each must be locked against other engines, and have been
// seen in this very turn to be there and to have no process from outside the queue.
//
// A start therefore waits for one look, and the queue with it, so that no other job takes its CPUs. While
// jobs run the lookout stays, and that takes a millisecond or so. Nothing is polled unless a job waits for a
// GPU that is withheld.
#pragma once

#include <list>

#include "engine/queue.h"
#include "engine/reactor.h"
#include "meter/gpu_lock.h"
#include "meter/lookout.h"

namespace stoker {

class GpuWatch {
 public:
  GpuWatch(Reactor& reactor, Queue& queue);
  GpuWatch(const GpuWatch&) = delete;
  GpuWatch& operator=(const GpuWatch&) = delete;

  // Before each of the queue's advances, and after the last of a turn.
  void take_stock();
  void rest();
  std::optional<Steady::time_point> due() const;

  // For somebody who asks about the GPUs. One who does not insist has an old view renewed for next time.
  void refresh(bool insists);
  // Whether the look under way bears on a submission's reply, or on a query's.
  bool delays_starts() const { return round_ && round_->is_for_start; }
  bool delays_queries() const { return round_ && round_->is_for_query; }
  // Whether a look has ended since the last call.
  bool take_news() { return std::exchange(has_news_, false); }

  // Copies, for a job's keeper.
  std::vector<Fd> locks_of(const Allocation& allocation);
  // From the keeper of an earlier engine's job.
  void adopt(Fd lock);

 private:
  // Another engine has the GPU, or is being given the time to take it.
  struct Contest {
    explicit Contest(Peer peer) : holder(std::move(peer)) {}

    Peer holder;
    std::optional<Reactor::Subscription> on_release;
    std::optional<Steady::time_point> ends;
    bool has_asked = false;
  };
  struct Watched {
    Gpu gpu;
    int position = 0;
    std::string lock_name;
    std::optional<Fd> lock;
    std::optional<Contest> contest;
    int load = 0;  // its jobs' shards, or kWhole

    std::optional<int> asked_at_load;  // while the lookout owes an answer, or it has not been taken in
    std::optional<GpuSight> answer;
    bool is_silent = false;
    bool is_fresh = false;
    bool has_moved = false;
    std::string fault;
    std::vector<GpuUser> outsiders;
  };
  struct Round {
    Steady::time_point began;
    bool is_for_start = false;
    bool is_for_query = false;
  };
  static constexpr int kWhole = -1;

  GpuClearance clear(Allocation& allocation);
  Watched* find(int position);
  Scheduler& scheduler() const { return queue_.stage(0)->scheduler(); }
  void follow_cluster();
  void follow_loads();
  bool lock(Watched& one);
  void contest(Watched& one, Peer holder);
  Round& begin_round();
  void hear_lookout();
  void dismiss_lookout();
  void take_in(Watched& one, bool is_fresh);
  void publish();
  Steady::time_point next_poll() const;
  Steady::time_point lookout_due() const;
  bool is_owed_answers() const;

  Reactor& reactor_;
  Queue& queue_;
  const MachineRoots roots_ = MachineRoots::current();
  std::optional<int> node_;
  std::vector<Gpu> gpus_;  // all the node's
  Strings harmless_programs_;
  std::list<Watched> watched_;  // the real ones

  std::optional<Lookout> lookout_;
  std::optional<Reactor::Subscription> on_answer_;
  Steady::time_point renewed_;
  Steady::time_point owed_since_;
  int hung_lookouts_ = 0;
  bool starts_slowly_ = false;
  std::optional<Round> round_;
  Steady::time_point last_round_;
  Steady::duration last_round_took_{};
  std::optional<Steady::time_point> awaited_since_;  // by a job, of a GPU that is withheld
  bool has_news_ = false;
};

}  // namespace stoker
