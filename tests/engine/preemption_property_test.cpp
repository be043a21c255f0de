// Random days of one queue, with preemption and a reservation.
#include <random>

#include "support/reservations.h"

namespace stoker {
namespace {

constexpr std::string_view kTwoNodes = R"(
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
DefMemPerCPU=100
NodeName=n[1-2] CPUs=16 RealMemory=64000 Gres=gpu:4
PartitionName=DEFAULT Nodes=ALL
PartitionName=p0 PriorityTier=0 GraceTime=180
PartitionName=p1 PriorityTier=1 GraceTime=60 PreemptMode=CANCEL
PartitionName=p2 PriorityTier=2
PartitionName=p3 PriorityTier=3
)";

class Day {
 public:
  explicit Day(unsigned seed) : random_(seed) {}

  // Returns how many jobs were preempted.
  int run() {
    must(reserve(rig_, "Res=r StartTime=now+40minutes Duration=40 Users=root Nodes=n1 TRES=gres/gpu=2"));
    for (int minute = 0; minute < 90 || !rig_.rows().empty(); ++minute) {
      if (minute > 3000) throw std::runtime_error{"a job starved: " + join(rig_.rows(), ", ")};
      if (minute < 90 && roll(2) == 0) submit(minute < 70 && roll(6) == 0);
      // A copy, since each end changes the table.
      for (const JobRecord& job : rig_.queue.list({.with_finished = false}, rig_.now)) {
        if (job.reason == Reason::ReservationDeleted)
          must(rig_.control(JobAction::Cancel, std::to_string(job.id)));
        if (!holds_resources(job.state)) continue;
        if (job.state == JobState::Completing || job.elapsed(rig_.now) + 1min >= *job.request.time_limit ||
            roll(20) == 0)
          rig_.end(job.id);
        check();
      }
      rig_.pass(1min);
      check();
    }
    return static_cast<int>(victims_.size());
  }

 private:
  int roll(int sides) { return static_cast<int>(random_() % sides); }

  void submit(bool is_guest) {
    // A list is drawn in order, where a call's arguments would be in the compiler's own.
    const std::array job{roll(4), 5 + roll(40), 1 + roll(6)};
    std::string size = is_guest ? "--reservation=r" : fmt::format("-N {}", 1 + roll(4) / 3);
    size += fmt::format(" --gres=gpu:{}", 1 + roll(is_guest ? 2 : 4));
    rig_.submit(fmt::format("-p p{} -t {} -c {} {}", job[0], job[1], job[2], size));
  }

  void check() {
    const bool is_reserved = rig_.now >= kMorning + 40min && rig_.now < kMorning + 80min;
    std::set<std::pair<std::string, int>> gpus;
    std::size_t outside = 0;
    std::size_t inside = 0;
    bool is_anybody_leaving = false;
    for (const auto& [id, job] : rig_.queue.jobs().awake()) {
      const JobRecord& record = job.record;
      if (!holds_resources(record.state)) continue;
      is_anybody_leaving =
          is_anybody_leaving || record.is_preempted() || record.state == JobState::Completing;
      for (const NodeShare& share : record.allocation) {
        for (const HeldGpu& gpu : share.gpus) EXPECT_TRUE(gpus.emplace(share.node, gpu.position).second);
        if (share.node == "n1" && !record.is_preempted())
          (record.request.reservation.empty() ? outside : inside) += share.gpus.size();
      }
      if (!record.is_preempted() || !victims_.emplace(id, record.restarts).second) continue;
      const JobRecord& winner = rig_.queue.jobs().find(record.preemption->by)->record;
      EXPECT_GT(winner.request.partitions, record.request.partitions);
      owed_.emplace(winner.id, winner.restarts);
    }
    EXPECT_LE(inside, 2);
    if (is_reserved) {
      EXPECT_LE(outside, 2);
    }
    if (is_anybody_leaving) return;
    // Only the reservation may have come between: a limit that ended before it may now end within it. A job
    // starts just after its victims have gone, so one that would end on the very stroke counts too.
    for (const auto& [id, run] : std::exchange(owed_, {})) {
      const Job* job = rig_.queue.jobs().find(id);
      if (job == nullptr || job->record.state != JobState::Pending || job->record.restarts != run) continue;
      EXPECT_TRUE(rig_.now < kMorning + 85min &&
                  rig_.now + *job->record.request.time_limit >= kMorning + 40min)
          << "job " << id << " has had others preempted in vain";
    }
  }

  std::mt19937 random_;
  QueueRig rig_{cluster_of(kTwoNodes)};
  std::set<std::pair<JobId, int>> victims_;
  std::set<std::pair<JobId, int>> owed_;
};

TEST(PreemptionProperty, ReservedGpusStayFreeNobodyIsPreemptedInVainAndNobodyStarves) {
  int victims = 0;
  for (unsigned seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    victims += Day{seed}.run();
  }
  EXPECT_GT(victims, 100);
}

TEST(PreemptionProperty, ALaterPromiseDoesNotTakeAnEarlierOnesNodes) {
  for (const unsigned seed : {52, 117}) EXPECT_GT(Day{seed}.run(), 0);
}

TEST(PreemptionProperty, AJobRequeuedAfterItsReservationIsHeldLikeTheOthers) { EXPECT_GT(Day{279}.run(), 0); }

}  // namespace
}  // namespace stoker
