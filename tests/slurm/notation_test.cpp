#include "slurm/binding.h"
#include "slurm/constraint.h"
#include "slurm/log_names.h"
#include "slurm/multi_prog.h"
#include "slurm/quantities.h"
#include "slurm/variables.h"
#include "support/queue_rig.h"

namespace stoker {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Quantities, TimeLimitsRoundUpToMinutes) {
  for (const auto& [text, shown] : {std::pair{"15", "00:15:00"},
                                    {"0:30", "00:01:00"},
                                    {"1:90:00", "02:30:00"},
                                    {"1-12", "1-12:00:00"},
                                    {"2-03:04", "2-03:04:00"},
                                    {"infinite", "UNLIMITED"}}) {
    EXPECT_EQ(format_limit(parse_time_limit(text).value()), shown);
  }
  for (const char* text : {"", "1h", "1:2:3:4", "-5", "1--2", "1:", "99999999999"})
    EXPECT_FALSE(parse_time_limit(text)) << text;
}

TEST(Quantities, MemoryTakesWholeNumbersWithUnits) {
  for (const auto& [text, shown] : {std::pair{"100", "100M"},
                                    {"512MB", "512M"},
                                    {"4g", "4G"},
                                    {"1536M", "1.50G"},
                                    {"2048K", "2M"},
                                    {"29000", "29000M"},
                                    {"1T", "1T"}}) {
    EXPECT_EQ(format_memory(parse_memory(text).value()), shown);
  }
  for (const char* text : {"", "G", "1.5G", "-1", "1GiB"}) EXPECT_FALSE(parse_memory(text)) << text;
}

TEST(Quantities, DatesAreLocalAndABareTimeIsTheNextOne) {
  const Time now = parse_date("2027-03-04T10:30", {}, Tense::Future).value();
  const auto read = [&](const char* text, Tense tense = Tense::Future) {
    return format_date(parse_date(text, now, tense).value());
  };
  EXPECT_EQ(read("now+90minutes"), "2027-03-04T12:00:00");
  EXPECT_EQ(read("now-2days"), "2027-03-02T10:30:00");
  EXPECT_EQ(read("9:00"), "2027-03-05T09:00:00");
  EXPECT_EQ(read("9:00", Tense::Past), "2027-03-04T09:00:00");
  EXPECT_EQ(read("4PM"), read("teatime"));
  EXPECT_EQ(read("tomorrow"), "2027-03-05T00:00:00");
  EXPECT_EQ(read("123126"), "2026-12-31T00:00:00");
  EXPECT_EQ(read("12/31-23:59"), "2027-12-31T23:59:00");
  for (const char* text : {"", "soon", "2027-02-30", "25:00", "now+1eon"})
    EXPECT_FALSE(parse_date(text, now, Tense::Future)) << text;
}

TEST(JobIds, IndicesFoldAndSplit) {
  IndexSet tasks = must(parse_indices("0-20:5"));
  EXPECT_TRUE(common_indices(tasks, {}).empty());
  tasks.erase(IndexSet{});
  EXPECT_EQ(format_indices(tasks), "0,5,10,15,20");
  EXPECT_EQ(format_indices(must(parse_indices("0-99:10"))), "0-90:10");
  tasks.erase(10);
  EXPECT_EQ(format_indices(tasks), "0,5,15,20");
  EXPECT_EQ(format_indices(must(parse_indices("7,1-3,2,4"))), "1-4,7");
  EXPECT_THAT(complaint(parse_indices("3-1")), HasSubstr("\"3-1\""));
}

TEST(JobIds, SelectorsAndDependencies) {
  const auto selectors = must(parse_job_selectors("1_[2,4],3.batch 5_*"));
  ASSERT_EQ(selectors.size(), 3U);
  EXPECT_THAT(selectors[0].tasks->expand(), ElementsAre(2, 4));
  EXPECT_EQ(selectors[1].step, kBatchStep);
  EXPECT_EQ(format_dependencies(must(parse_dependencies("afterok:1:2_3,after:4+5,singleton"))),
            "afterok:1(unfulfilled),afterok:2_3(unfulfilled),after:4+5(unfulfilled),singleton(unfulfilled)");
  EXPECT_THAT(complaint(parse_dependencies("afterokay:1")), HasSubstr("is not one of"));
  EXPECT_THAT(complaint(parse_dependencies("afterok:1_[0-10000]")), HasSubstr("at most 10000 tasks"));
}

TEST(LogNames, ExpandEveryPattern) {
  const JobRecord job{
      .id = 128, .request = {.name = "fit"}, .array = ArrayMembership{120, IndexSet::of({17})}};
  EXPECT_EQ(expand_log_pattern("%x %j %J %A %a %b %4j %2t %n %N %s %% %q 100%", job, {0, 3, 1, "n1"}),
            "fit 128 128.0 120 17 7 0128 03 1 n1 0 % %q 100%");
  EXPECT_EQ(expand_log_pattern("%J.%s", job, {}), "128.batch");
  EXPECT_EQ(expand_log_pattern("\\%j", job, {}), "%j");
}

TEST(Constraints, GroupFromTheLeftAndRefuseDeepNesting) {
  const FeatureTest test = must(parse_constraint("a|b&c")).every_node;
  EXPECT_TRUE(test.passes({"a", "c"}));
  EXPECT_FALSE(test.passes({"a"}));
  EXPECT_THAT(complaint(parse_constraint(std::string(100'000, '('))), HasSubstr("200 deep"));
}

TEST(MultiProg, GivesEachRankItsCommand) {
  const auto commands = must(read_multi_prog(
      "m.conf", "\xEF\xBB\xBF# ranks\r\n1,3 work %o '%t is' \\\r\n%t\r\n* idle\r\n", 4, {"more"}));
  EXPECT_THAT(commands[3], ElementsAre("work", "1", "%t is", "3", "more"));
  EXPECT_THAT(commands[2], ElementsAre("idle", "more"));
  EXPECT_THAT(complaint(read_multi_prog("m.conf", "0 a\n0 b", 1, {})),
              HasSubstr("m.conf:2: rank 0 has a program already"));
  EXPECT_THAT(complaint(read_multi_prog("m.conf", "0 a", 2, {})), HasSubstr("for task 1"));
}

class RealNode : public testing::Test {
 protected:
  static HeldGpu gpu(int index, std::vector<int> near) {
    return {index, {"l4", kCudaVariable, index, false, "L4", "", std::move(near)}};
  }

  NodeShare node{"box",        false,        2, {0, 1, 2, 3}, 1, {gpu(1, {8, 9}), gpu(2, {0, 1})},
                 {0, 1, 8, 9}, kCudaVariable};
  StepShare step{0, {0, 1}, {0, 1, 2, 3}, {0, 1}};
};

TEST_F(RealNode, TasksAreBoundToTheirOwnCpusAndTheClosestGpu) {
  const std::vector<int> cpus = must(bind_cpus({}, node, step, 1));
  EXPECT_THAT(cpus, ElementsAre(8, 9));
  EXPECT_THAT(bind_gpus(must(parse_gpu_binding("verbose,closest")), node, step, 1, cpus), ElementsAre(0));
  EXPECT_THAT(bind_gpus(must(parse_gpu_binding("mask_gpu:0x1,0x3")), node, step, 1, cpus), ElementsAre(0, 1));
  EXPECT_THAT(must(bind_cpus(must(parse_cpu_binding("q,mask_cpu:0x101")), node, step, 0)), ElementsAre(0, 8));
  EXPECT_THAT(must(bind_cpus(must(parse_cpu_binding("mask_cpu=0x101")), node, step, 0)), ElementsAre(0, 8));
  EXPECT_THAT(complaint(bind_cpus(must(parse_cpu_binding("map_cpu:5")), node, step, 0)),
              HasSubstr("holds CPUs 0-1,8-9"));
}

TEST_F(RealNode, JobSeesItsOwnGpusInBusOrderOrNone) {
  JobRecord job{
      .request = {.partitions = {"local"}, .time_limit = 1min}, .started = kMorning, .allocation = {node}};
  Environment environment{{"CUDA_VISIBLE_DEVICES=0", "HIP_VISIBLE_DEVICES=0"}};
  set_batch_variables(environment, job);
  EXPECT_EQ(environment.get("CUDA_VISIBLE_DEVICES"), "1,2");
  EXPECT_EQ(environment.get("CUDA_DEVICE_ORDER"), "PCI_BUS_ID");
  EXPECT_EQ(environment.get("HIP_VISIBLE_DEVICES"), std::nullopt);
  job.allocation[0].gpus.clear();
  set_batch_variables(environment, job);
  EXPECT_EQ(environment.get("CUDA_VISIBLE_DEVICES"), "");
}

TEST(Variables, OfTheEnclosingJobDoNotLeakIntoANewOne) {
  Environment environment{
      {"SLURM_JOB_ID=1", "SLURM_MEM_PER_NODE=9", "SLURM_NTASKS=8", "SLURM_CONF=kept", "MINE=1"}};
  forget_enclosing_job(environment);
  EXPECT_THAT(environment.entries, ElementsAre("SLURM_CONF=kept", "MINE=1"));
}

}  // namespace
}  // namespace stoker
