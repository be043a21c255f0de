#include "support/queue_rig.h"

namespace stoker {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Cluster workstation() {
  return cluster_of(
      "DefMemPerCPU=100\nNodeName=box CPUs=8 RealMemory=8000 Gres=gpu:a100:4\nPartitionName=p Nodes=box "
      "Default=YES");
}

TEST(Backfill, ShortJobUsesTheGapWithoutDelayingTheWideOne) {
  QueueRig rig{workstation()};
  const JobId first = rig.submit("--gpus=2 --time=60");
  const JobId wide = rig.submit("--gpus=4 --time=60");
  const JobId slow = rig.submit("--gpus=2 --time=61");
  const JobId brief = rig.submit("--gpus=2 --time=60");

  EXPECT_THAT(rig.launched, ElementsAre(first, brief));
  EXPECT_EQ(rig.why(wide), "PENDING Resources");
  EXPECT_EQ(rig.record(wide).explanation, "it needs 4 GPUs, with 0 free");
  EXPECT_EQ(rig.record(wide).expected_start, rig.now + 60min);
  EXPECT_EQ(rig.why(slow), "PENDING Priority");
  EXPECT_EQ(rig.record(slow).expected_start, rig.now + 120min);
}

TEST(Backfill, JobsThatDifferOnlyInTheirLimitsAreToldApartInOnePass) {
  QueueRig rig{workstation()};
  const JobId first = rig.submit("--gpus=2 --time=60");
  const JobId second = rig.submit("--gpus=2 --time=60");
  rig.submit("--gpus=4 --time=60");
  rig.submit("--gpus=2 --time=90");
  rig.submit("--gpus=2 --time=120");
  const JobId brief = rig.submit("--gpus=2 --time=30");
  rig.end(second);

  EXPECT_THAT(rig.launched, ElementsAre(first, second, brief));
}

TEST(Backfill, CpuJobPassesOneThatWaitsForGpusEvenWithoutTimeLimits) {
  QueueRig rig{workstation()};
  const JobId first = rig.submit("--gpus=4");
  const JobId second = rig.submit("--gpus=1");
  const JobId cpu_only = rig.submit("-c 2");

  EXPECT_THAT(rig.launched, ElementsAre(first, cpu_only));
  EXPECT_EQ(rig.record(second).expected_start, std::nullopt);
}

TEST(Backfill, JobsWithoutLimitsCannotStarveAWideOne) {
  QueueRig rig{workstation()};
  const JobId first = rig.submit("--gpus=1");
  const JobId wide = rig.submit("--gpus=4");
  rig.submit("--gpus=1");
  rig.end(first);

  EXPECT_THAT(rig.launched, ElementsAre(first, wide));
}

TEST(Backfill, JobPastItsLimitStillHoldsItsShare) {
  QueueRig rig{workstation()};
  const JobId late = rig.submit("--gpus=2 --time=1");
  rig.submit("--gpus=4 --time=10");
  rig.pass(2min);
  rig.submit("--gpus=2 --time=1");

  EXPECT_THAT(rig.launched, ElementsAre(late));
}

TEST(Priority, HigherTierGoesFirstAndNiceGoesLast) {
  QueueRig rig;
  const JobId blocker = rig.submit("-N2 --gres=gpu:4 -t 10");
  const JobId polite = rig.submit("-N2 --gres=gpu:4 -t 10 --nice=100");
  const JobId plain = rig.submit("-N2 --gres=gpu:4 -t 10");
  const JobId urgent = rig.submit("-N2 --gres=gpu:4 -t 10 -p debug");
  for (const JobId id : {blocker, urgent, plain}) rig.end(id);

  EXPECT_THAT(rig.launched, ElementsAre(blocker, urgent, plain, polite));
}

TEST(Priority, JobOfSeveralPartitionsRunsInTheOneThatHasRoom) {
  QueueRig rig;
  rig.submit("-p amd -c 32");
  const JobRecord job = rig.record(rig.submit("-p amd,cpu -c 4"));

  EXPECT_THAT(job.request.partitions, ElementsAre("cpu"));
  EXPECT_EQ(job.request.time_limit, 72h);
}

TEST(Drain, StrandedJobSaysSoAndHoldsNobodyBack) {
  QueueRig rig;
  must(rig.queue.stage(0)->set_drained("gpu002", {.drain_reason = "fan"}));
  const JobId wide = rig.submit("-N2 --exclusive");
  const JobId small = rig.submit("-c 1");
  EXPECT_EQ(rig.why(wide), "PENDING ReqNodeNotAvail");
  EXPECT_THAT(rig.record(wide).explanation, HasSubstr("drained"));

  must(rig.queue.stage(0)->set_drained("gpu002", {}));
  rig.end(small);
  EXPECT_THAT(rig.launched, ElementsAre(small, wide));
}

}  // namespace
}  // namespace stoker
