#include "launch/plan.h"

#include "base/files.h"
#include "support/results.h"

namespace stoker {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;

LaunchPlan plan_for(std::vector<LaunchNode> nodes, LaunchRequest request = {{"python", "train.py"}}) {
  return must(plan_launch(std::move(request), "12", std::move(nodes)));
}

std::vector<LaunchNode> nodes_with(std::string_view gres) {
  return must(
      read_job_nodes(fmt::format("JobId=1 JobName=x\n     Nodes=n1 CPU_IDs=0 Mem=1 GRES={}\n", gres), "1"));
}

TEST(JobNodes, ComeFromSlurmsOwnRecord) {
  const std::string record = must(read_file(STOKER_TESTS_DIR "/slurm/output/recorded/job-uneven-d.txt"));
  EXPECT_THAT(must(read_job_nodes(record, "12")),
              ElementsAre(LaunchNode{"gpu001", 2}, LaunchNode{"gpu002", 1}));
}

TEST(JobNodes, CountGpusOfEveryTypeAndNothingElse) {
  EXPECT_EQ(nodes_with("").front().gpus, 0);
  EXPECT_EQ(nodes_with("gpu:2(IDX:0,3)").front().gpus, 2);
  EXPECT_EQ(nodes_with("gpu:(null):4(IDX:0-3)").front().gpus, 4);
  EXPECT_EQ(nodes_with("nic:2(IDX:0-1),gpu:1g.5gb:2(IDX:0,2),gpu:a100:1(IDX:4),gpumem:9(CNT:9)").front().gpus,
            3);
  EXPECT_THAT(complaint(read_job_nodes("JobId=1\n Nodes=n1 CPU_IDs=0 GRES=gpu:many\n", "1")),
              HasSubstr("gpu:many"));
}

TEST(JobNodes, AreNotThoseOfTheArraysOtherTasks) {
  constexpr std::string_view kRecords =
      "JobId=8 ArrayJobId=7 ArrayTaskId=0 JobName=a\n     Nodes=n1 CPU_IDs=0 Mem=1 GRES=gpu:1(IDX:0)\n\n"
      "JobId=7 ArrayJobId=7 ArrayTaskId=1 JobName=a\n     Nodes=n[2-3] CPU_IDs=0 Mem=1 GRES=gpu:2(IDX:0-1)\n";
  EXPECT_THAT(must(read_job_nodes(kRecords, "7")), ElementsAre(LaunchNode{"n2", 2}, LaunchNode{"n3", 2}));
  EXPECT_THAT(complaint(read_job_nodes(kRecords, "9")), HasSubstr("job 9 holds no nodes"));
}

TEST(LaunchPlan, NumbersRanksNodeByNodeAndSkipsNodesWithoutGpus) {
  const LaunchPlan plan = plan_for({{"c1", 0}, {"n1", 4}, {"n2", 1}, {"n3", 2}});
  EXPECT_EQ(fold_names(plan.nodes), "n[1-3]");
  EXPECT_EQ(plan.first_rank(2), 5);
  EXPECT_EQ(plan.world_size(), 7);
}

TEST(LaunchPlan, NeedsGpusOrACount) {
  EXPECT_THAT(complaint(plan_launch({{"true"}}, "12", {{"c1", 0}})), HasSubstr("--per-node"));
  EXPECT_EQ(plan_for({{"c1", 0}, {"n1", 4}}, {.command = {"true"}, .per_node = 3}).world_size(), 6);
}

TEST(LaunchPlan, RefusesALauncherUnderTheLauncher) {
  EXPECT_THAT(complaint(check_launchable({{"/opt/bin/torchrun", "a.py"}})), HasSubstr("--torchrun"));
  EXPECT_FALSE(check_launchable({{"python", "-m", "torch.distributed.run", "a.py"}}));
  EXPECT_THAT(complaint(check_launchable({{"accelerate", "launch", "a.py"}})), HasSubstr("--per-node 1"));
  EXPECT_TRUE(check_launchable({.command = {"accelerate", "launch", "a.py"}, .per_node = 1}));
  EXPECT_TRUE(check_launchable({{"python", "torchrun"}}));
}

TEST(AgentSteps, EvenNodesShareOne) {
  const auto steps = plan_steps(plan_for({{"n1", 4}, {"n2", 4}}));
  ASSERT_EQ(steps.size(), 1);
  EXPECT_THAT(steps[0].nodes, ElementsAre(0, 1));
  EXPECT_THAT(steps[0].srun, IsSupersetOf({"--nodelist=n[1-2]", "--ntasks=2", "--gpus-per-node=4"}));
}

TEST(AgentSteps, UnevenNodesHaveOneEach) {
  const auto steps =
      plan_steps(plan_for({{"n1", 4}, {"n2", 2}, {"c1", 0}}, {.command = {"true"}, .per_node = 1}));
  ASSERT_EQ(steps.size(), 3);
  EXPECT_THAT(steps[1].nodes, ElementsAre(1));
  EXPECT_THAT(steps[1].srun, IsSupersetOf({"--nodelist=n2", "--ntasks=1", "--gpus=2"}));
  EXPECT_THAT(steps[2].srun, Contains("--gres=none"));
}

TEST(MasterAddress, IsOneThatTheOtherNodesCanReach) {
  const LaunchPlan plan = plan_for({{"n1", 1}, {"n2", 1}});
  EXPECT_EQ(choose_address(plan, {"", "NodeName=n1\n NodeAddr=n1 NodeHostName=n1", "host"}), "host");
  EXPECT_EQ(choose_address(plan, {"", "NodeName=n1\n NodeAddr=10.0.0.4 NodeHostName=vm", "vm"}), "10.0.0.4");
  EXPECT_EQ(choose_address(plan_for({{"n1", 2}}), {"", "", "laptop"}), "127.0.0.1");
}

TEST(MasterAddress, IsTheUsersOnlyIfItNamesTheFirstNode) {
  const LaunchPlan plan = plan_for({{"n1", 1}, {"n2", 1}});
  EXPECT_EQ(choose_address(plan, {"n1-ib", "", "n1"}), "n1-ib");
  for (const char* stale : {"n10", "n2", "localhost"})
    EXPECT_EQ(choose_address(plan, {stale, "", "n1"}), "n1");
}

TEST(Torchrun, EachNodeHasItsOwnRankAndCount) {
  const auto command = [](Strings words) {
    return join(
        node_command(plan_for({{"n1", 4}, {"n2", 2}}, {.command = std::move(words), .torchrun = true}), 1,
                     {"n1", 5000}),
        " ");
  };
  EXPECT_EQ(command({"train.py", "-x"}),
            "torchrun --rdzv_backend=static --rdzv_id=12 --nnodes=2 --node_rank=1 --nproc_per_node=2 "
            "--master_addr=n1 --master_port=5000 train.py -x");
  EXPECT_THAT(command({"python", "train.py"}), testing::EndsWith("5000 --no_python python train.py"));
  EXPECT_THAT(command({"-m", "train"}), testing::EndsWith("5000 -m train"));
}

}  // namespace
}  // namespace stoker
