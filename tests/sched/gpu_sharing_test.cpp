#include "support/queue_rig.h"

namespace stoker {
namespace {

using testing::ElementsAre;

Cluster box_with(std::string_view gres) {
  return cluster_of(fmt::format(
      "DefMemPerCPU=100\nNodeName=box CPUs=16 RealMemory=8000 Gres={}\nPartitionName=p Nodes=box Default=YES",
      gres));
}

int gpu_of(QueueRig& rig, JobId job) { return rig.record(job).allocation.at(0).gpus.at(0).position; }

TEST(Shards, GoToTheFullestGpuThatHasRoom) {
  QueueRig rig{box_with("gpu:3,shard:12")};
  std::vector<int> gpus;
  for (const int count : {1, 2, 3, 1, 4})
    gpus.push_back(gpu_of(rig, rig.submit(fmt::format("--gres=shard:{}", count))));
  EXPECT_THAT(gpus, ElementsAre(0, 0, 1, 0, 2));  // as in Slurm 22.05
}

TEST(Shards, CannotStarveAJobThatNeedsTheWholeGpu) {
  QueueRig rig{box_with("gpu:1,shard:4")};
  const JobId first = rig.submit("--gres=shard:1 --time=60");
  const JobId whole = rig.submit("--gpus=1 --time=60");
  const JobId slow = rig.submit("--gres=shard:1 --time=61");
  const JobId brief = rig.submit("--gres=shard:1 --time=30");
  EXPECT_THAT(rig.launched, ElementsAre(first, brief));
  EXPECT_EQ(rig.record(whole).expected_start, rig.now + 60min);
  EXPECT_EQ(rig.record(slow).expected_start, rig.now + 120min);

  rig.end(first);
  EXPECT_EQ(rig.why(whole), "PENDING Resources");
  rig.end(brief);
  EXPECT_THAT(rig.launched, ElementsAre(first, brief, whole));
}

TEST(Withholding, LeavesAJobItsGpuAndGivesItToNoOther) {
  QueueRig rig{box_with("gpu:2,shard:8")};
  Scheduler& scheduler = rig.queue.stage(0)->scheduler();
  const JobId whole = rig.submit("--gpus=1");
  const JobId sharer = rig.submit("--gres=shard:1");
  scheduler.withhold(0, {{.position = 0}, {.position = 1}});
  const JobId next_whole = rig.submit("--gpus=1");
  const JobId next_sharer = rig.submit("--gres=shard:1");
  rig.end(whole);
  EXPECT_THAT(rig.launched, ElementsAre(whole, sharer));

  scheduler.withhold(0, {});
  rig.queue.advance(rig.now);
  EXPECT_EQ(gpu_of(rig, next_whole), 0);
  EXPECT_EQ(gpu_of(rig, next_sharer), 1);
}

}  // namespace
}  // namespace stoker
