#include "launch/environments.h"

#include "support/results.h"

namespace stoker {
namespace {

using testing::IsSupersetOf;

LaunchPlan uneven_plan() {
  return {{.command = {"python", "", "a b"}, .max_restarts = 3, .grace = 9s},
          "12",
          {{"n1", 4, 4}, {"n2", 4, 4}, {"n3", 2, 2}},
          1};
}

// As srun leaves it for the agent on n3.
Briefing briefing_for(const LaunchPlan& plan, const Environment& own) {
  Environment step = pack_for_agents(plan, own);
  step.entries.insert(step.entries.end(), {"SLURMD_NODENAME=n3", "SLURM_CPUS_ON_NODE=9",
                                           "SLURM_JOB_NODELIST=n3", "SLURM_NTASKS=1"});
  return must(unpack_briefing(step));
}

TEST(LaunchVariables, SrunSeesNoneThatItWouldTakeForOptions) {
  const Environment packed = pack_for_agents(
      uneven_plan(), {{"SLURM_NTASKS=6", "SRUN_CPUS_PER_TASK=2", "SLURM_CONF=/c", "HOME=/h"}});
  EXPECT_FALSE(packed.get("SLURM_NTASKS"));
  EXPECT_FALSE(packed.get("SRUN_CPUS_PER_TASK"));
  EXPECT_THAT(packed.entries, IsSupersetOf({"SLURM_CONF=/c", "HOME=/h"}));
}

TEST(LaunchVariables, TheAgentGetsThePlanAndTheJobsVariablesBack) {
  const Briefing briefing = briefing_for(
      uneven_plan(), {{"SLURM_JOB_NODELIST=n[1-3]", "SLURM_CPUS_ON_NODE=32", "SLURM_ARRAY_TASK_ID=5"}});
  EXPECT_EQ(briefing.node, 2);
  EXPECT_EQ(briefing.plan.nodes, uneven_plan().nodes);
  EXPECT_EQ(briefing.plan.request.command, uneven_plan().request.command);
  EXPECT_EQ(briefing.plan.request.grace, 9s);
  EXPECT_THAT(briefing.environment.entries,
              testing::UnorderedElementsAre("SLURMD_NODENAME=n3", "SLURM_CPUS_ON_NODE=9", "SLURM_NTASKS=1",
                                            "SLURM_JOB_NODELIST=n[1-3]", "SLURM_ARRAY_TASK_ID=5"));
}

TEST(LaunchVariables, ARankLooksTheSameToTorchAndToSlurmsClients) {
  EXPECT_THAT(process_environment(briefing_for(uneven_plan(), {}), {"n1", 5000}, 1).entries,
              IsSupersetOf({"RANK=9", "SLURM_PROCID=9", "LOCAL_RANK=1", "SLURM_LOCALID=1", "WORLD_SIZE=10",
                            "SLURM_NTASKS=10", "LOCAL_WORLD_SIZE=2", "SLURM_NTASKS_PER_NODE=2",
                            "GROUP_RANK=2", "SLURM_NODEID=2", "SLURM_GTIDS=8,9",
                            "SLURM_TASKS_PER_NODE=4(x2),2", "SLURM_STEP_NODELIST=n[1-3]", "MASTER_ADDR=n1",
                            "MASTER_PORT=5000", "OMP_NUM_THREADS=4", "TORCHELASTIC_RUN_ID=12",
                            "TORCHELASTIC_RESTART_COUNT=1", "TORCHELASTIC_MAX_RESTARTS=3"}));
}

TEST(LaunchVariables, TorchrunIsOneTaskWhoseThreadsSuitItsWorkers) {
  LaunchPlan plan = uneven_plan();
  plan.request.torchrun = true;
  const Environment environment = process_environment(briefing_for(plan, {}), {"n1", 5000}, 0);
  EXPECT_THAT(environment.entries, IsSupersetOf({"SLURM_PROCID=2", "SLURM_NTASKS=3", "OMP_NUM_THREADS=4"}));
  EXPECT_FALSE(environment.get("RANK"));
}

TEST(LaunchVariables, OnlyATaskAmongSeveralHasSiblings) {
  const auto step = [](const char* id, const char* tasks, const char* more = "A=") {
    return step_with_siblings({{"SLURM_JOB_ID=12", "SLURM_PROCID=0", fmt::format("SLURM_STEP_ID={}", id),
                                fmt::format("SLURM_STEP_NUM_TASKS={}", tasks), more}});
  };
  EXPECT_EQ(step("3", "2"), "12.3");
  EXPECT_FALSE(step("3", "1"));
  EXPECT_FALSE(step("-5", "2"));
  EXPECT_FALSE(step("4294967290", "2"));
  EXPECT_FALSE(step("3", "2", "SLURM_PTY_PORT=1"));
}

}  // namespace
}  // namespace stoker
