#include "sched/rehearsal.h"
#include "support/queue_rig.h"

namespace stoker {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// "gpu001 4t 4c 4096M 0g, ...", on an idle cluster.
std::string allocation_of(std::string_view flags, Cluster cluster = lab_cluster()) {
  QueueRig rig{std::move(cluster)};
  Strings shares;
  for (const NodeShare& share : rig.record(rig.submit(flags)).allocation) {
    shares.push_back(fmt::format("{} {}t {}c {}M {}g", share.node, share.tasks, share.cpus.size(),
                                 share.memory, share.gpus.size()));
  }
  return join(shares, ", ");
}

std::string refusal_of(std::string_view flags, Cluster cluster = lab_cluster()) {
  return complaint(QueueRig{std::move(cluster)}.try_submit(flags, {.if_hopeless = IfHopeless::Refuse}));
}

// The expected values are those of Slurm on the same cluster.
TEST(Placement, FillsTheFirstNodeFirst) {
  EXPECT_EQ(allocation_of("-N2 -n5"), "gpu001 4t 4c 4096M 0g, gpu002 1t 1c 1024M 0g");
  EXPECT_EQ(allocation_of("-n3 -c12"), "gpu001 2t 24c 24576M 0g, gpu002 1t 12c 12288M 0g");
  EXPECT_EQ(allocation_of("-G6"), "gpu001 1t 1c 1024M 4g, gpu002 1t 1c 1024M 2g");
  EXPECT_EQ(allocation_of("-G3 -N2"), "gpu001 1t 1c 1024M 2g, gpu002 1t 1c 1024M 1g");
  EXPECT_EQ(allocation_of("-n4 --mem-per-cpu=100G"), "gpu001 2t 2c 204800M 0g, gpu002 2t 2c 204800M 0g");
}

TEST(Placement, DerivesTasksAndGpusFromEachOther) {
  EXPECT_EQ(allocation_of("--gpus-per-task=1 -n6"), "gpu001 4t 4c 4096M 4g, gpu002 2t 2c 2048M 2g");
  EXPECT_EQ(allocation_of("--gpus-per-task=1 -G3"), "gpu001 3t 3c 3072M 3g");
  EXPECT_EQ(allocation_of("-n4 --ntasks-per-gpu=2"), "gpu001 4t 4c 4096M 2g");
  EXPECT_EQ(allocation_of("--gpus-per-node=2 -G4"), "gpu001 1t 1c 1024M 2g, gpu002 1t 1c 1024M 2g");
  EXPECT_EQ(allocation_of("--gres=gpu:2 --cpus-per-gpu=3 --mem-per-gpu=1G"), "gpu001 1t 6c 2048M 2g");
}

TEST(Placement, ExclusiveTakesEveryCpuAndGpuButNotAllMemory) {
  EXPECT_EQ(allocation_of("--exclusive -N2 -n3 -c2"), "gpu001 2t 32c 32768M 4g, gpu002 1t 32c 32768M 4g");
  EXPECT_EQ(allocation_of("--exclusive --mem=0"), "gpu001 1t 32c 262144M 4g");
}

TEST(Placement, GivesWholeCores) {
  const Cluster smt = cluster_of(
      "DefMemPerCPU=1\nNodeName=n CoresPerSocket=8 ThreadsPerCore=2 RealMemory=99\nPartitionName=p Nodes=n "
      "Default=YES");
  EXPECT_EQ(allocation_of("-c3", smt), "n 1t 4c 4M 0g");
  EXPECT_EQ(allocation_of("-c3 --hint=nomultithread", smt), "n 1t 6c 6M 0g");
  EXPECT_EQ(allocation_of("-n3 --ntasks-per-core=1", smt), "n 3t 6c 6M 0g");
}

TEST(Placement, ObeysConstraintsPreferencesAndWeights) {
  const Cluster racks = cluster_of(
      "DefMemPerCPU=1\nNodeName=DEFAULT RealMemory=9\nNodeName=a1 Features=r1,big Weight=9\nNodeName=b[1-2] "
      "Features=r2\n"
      "NodeName=c1 Features=r3,big\nPartitionName=p Nodes=ALL Default=YES");
  const auto nodes = [&](std::string_view flags) {
    return replace_all(allocation_of(flags, racks), " 1t 1c 1M 0g", "");
  };
  EXPECT_EQ(nodes(""), "b1");
  EXPECT_EQ(nodes("-C big"), "c1");
  EXPECT_EQ(nodes("-C (r1|r2)&big"), "a1");
  EXPECT_EQ(nodes("-N2 -C [r1|r2]"), "b1, b2");
  EXPECT_EQ(nodes("-C [big*2&r2*1]"), "a1, b1, c1");
  EXPECT_EQ(nodes("--prefer=r3"), "c1");
  EXPECT_EQ(nodes("-N2 --prefer=r3"), "b1, b2");
  EXPECT_EQ(nodes("-N2 -w a1 -x b1"), "a1, b2");
  EXPECT_EQ(nodes("-N2-9"), "a1, b1, b2, c1");
}

TEST(Refusal, SaysWhatDidNotFitAndWhatWould) {
  EXPECT_THAT(refusal_of("--gres=gpu:5"),
              AllOf(HasSubstr("Requested node configuration is not available"), HasSubstr("It needs 5 GPUs"),
                    HasSubstr("has 4"), HasSubstr("It would fit --partition=amd.")));
  EXPECT_THAT(refusal_of("--gres=gpu:A100:1"), HasSubstr("has only a100. Letter case matters."));
  EXPECT_THAT(refusal_of("--mem=300G"), HasSubstr("(--mem=256G)"));
  EXPECT_THAT(refusal_of("-p debug -t 31"),
              AllOf(HasSubstr("at most --time=00:30:00"), HasSubstr("--partition=gpu")));
  EXPECT_THAT(refusal_of("-p gup"), HasSubstr("Did you mean gpu?"));
  EXPECT_THAT(refusal_of("-C nvidai"), HasSubstr("there are amd, nvidia"));
  EXPECT_THAT(refusal_of("-C (amd"), HasSubstr("never closed"));
  EXPECT_THAT(refusal_of("-N3"), HasSubstr("It asks for 3 nodes"));
  EXPECT_THAT(refusal_of("-n 16777216 -c 16777216 --mem-per-cpu=4000000000T"), HasSubstr("It needs"));
}

TEST(Refusal, WhatSlurmQueuesForEverIsQueuedWithAWarning) {
  QueueRig rig;
  for (const auto& [flags, reason] : {std::pair{"-N3", "PartitionNodeLimit"},
                                      {"-n65", "PartitionConfig"},
                                      {"-p debug -t 31", "PartitionTimeLimit"}}) {
    const Submitted job = must(rig.try_submit(flags));
    EXPECT_THAT(job.warnings, testing::ElementsAre(HasSubstr("will wait for ever")));
    EXPECT_EQ(reason_name(rig.record(job.id)), reason);
  }
}

TEST(Refusal, HeldJobIsNotCheckedUntilReleased) {
  QueueRig rig;
  const JobId job = rig.submit("--hold --gres=gpu:5");
  must(rig.control(JobAction::Release, "1"));
  EXPECT_EQ(rig.why(job), "PENDING BadConstraints");
}

TEST(Refusal, FollowsTheSitesLimits) {
  const Cluster site = cluster_of(
      "EnforcePartLimits=ALL\nDefMemPerCPU=1\nNodeName=n[1-4] CPUs=8 RealMemory=8000\n"
      "PartitionName=p Nodes=ALL Default=YES MaxNodes=2 MaxTime=10 AllowAccounts=lab MaxMemPerCPU=1000");
  const auto plainly = [&](std::string_view flags) { return complaint(QueueRig{site}.try_submit(flags)); };
  EXPECT_THAT(plainly("-N3"), HasSubstr("takes jobs of 1 to 2 nodes"));
  EXPECT_THAT(plainly("-t 11"), HasSubstr("Requested time limit is invalid"));
  EXPECT_THAT(plainly("-A other"), HasSubstr("does not admit account other"));
  EXPECT_EQ(allocation_of("--mem=3000 -t 60 --time-min=5", site), "n1 1t 3c 3000M 0g");
}

TEST(Rehearsal, ShapedClusterRunsWhateverTheRequestNames) {
  for (const char* flags :
       {"", "-p exotic -A x -q y --reservation=r -L matlab",
        "-N64 --ntasks-per-node=8 -c7 --gpus-per-node=mi250x:8 --mem=0 --exclusive", "-G 20 -n 3", "-n 1000",
        "-n 12 --gpus-per-task=H100:2 --mem-per-gpu=2T", "--gres=gpu:2,nvme:100 --tmp=1T -C a100&(big|fat)",
        "-N2 -C [x*1&y*1] --prefer=z", "-w node7,other -N3 -x node001",
        "-c4 --hint=nomultithread --ntasks-per-core=2 -n3", "-B 2:8:2 --threads-per-core=2",
        "-n8 --ntasks-per-socket=2", "-G4 --ntasks-per-gpu=3 --cpus-per-gpu=5",
        "--sockets-per-node=2 --gpus-per-socket=2", "-N2-8 -n9 --mem-per-cpu=9G --exclusive",
        "-n7 --ntasks-per-node=2 -t 365-0", "--mincpus=300 -O -n 900"}) {
    QueueRig rig;
    const auto job = rig.try_submit(
        flags, {.if_hopeless = IfHopeless::Refuse,
                .rehearse_on = must(shape_cluster(request_of(flags), 1024, NodeNaming::Names))});
    EXPECT_TRUE(job && job->started) << flags << ": " << complaint(job);
  }
}

TEST(Rehearsal, GpuTypeChoosesTheVariables) {
  const auto variables = [](const char* flags) {
    return must(shape_cluster(request_of(flags), 1, NodeNaming::Names)).nodes.at(0).gpus.at(0).variables;
  };
  EXPECT_EQ(variables("--gres=gpu:MI300X:1"), kRocrVariable);
  EXPECT_EQ(variables("--gres=gpu:a100:1"), kCudaVariable);
  EXPECT_EQ(variables("--gres=gpu:1"), kEveryGpuVariable);
}

TEST(Rehearsal, WithoutNamespacesNodesAreNamedByAddress) {
  EXPECT_EQ(must(shape_cluster(request_of("-N2"), 1, NodeNaming::Addresses)).nodes.at(1).name, "127.0.1.2");
  EXPECT_EQ(virtual_address(254), "127.0.2.1");
  EXPECT_THAT(complaint(shape_cluster(request_of("-N 10001"), 1, NodeNaming::Names)),
              HasSubstr("at most 10000 nodes"));
}

}  // namespace
}  // namespace stoker
