#include "backend/slurm.h"
#include "backend/slurm/runs.h"
#include "meter/slurm_job.h"
#include "report/assemble.h"
#include "slurm/answers/job_description.h"
#include "slurm/answers/job_rows.h"
#include "slurm/log_names.h"
#include "support/requests.h"

namespace stoker::answers {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

class Release : public testing::TestWithParam<std::string> {
 protected:
  static JobRecord described(std::string_view file) {
    const std::string path =
        fmt::format("{}/slurm/answers/recorded/{}/{}.txt", STOKER_TESTS_DIR, GetParam(), file);
    return read_job_description(must(read_file(path)), kMorning).value_or(JobRecord{});
  }
};
INSTANTIATE_TEST_SUITE_P(Slurm, Release, testing::Values("22.05", "26.05"));

TEST_P(Release, GivesEachNodesShare) {
  const JobRecord job = described("job-uneven-d");
  ASSERT_THAT(node_names(job.allocation), ElementsAre("gpu001", "gpu002"));
  EXPECT_EQ(job.allocation[0].gpus.size(), 2);
  EXPECT_EQ(job.allocation[0].memory, 16384);
  EXPECT_EQ(job.allocation[1].gpus.at(0).gpu.type, "a100");
}

TEST_P(Release, TellsStatesAndTasks) {
  EXPECT_EQ(described("job-finished").state, JobState::Completed);
  EXPECT_EQ(totals(described("job-finished").allocation).memory, 32768);
  const JobRecord waiting = described("job-pending");
  EXPECT_TRUE(!waiting.started && waiting.allocation.empty());
  EXPECT_EQ(waiting.requested.gpu_count(), 8);
  EXPECT_EQ(described("job-array-task-d").array_task(), 0);
}

TEST_P(Release, IsNotMisledByFreeText) {
  const JobRecord job = described("job-odd-name");
  EXPECT_EQ(job.request.name, "my job a=b|c");
  EXPECT_EQ(job.state, JobState::Completed);
  EXPECT_EQ(log_paths(job).output, "/tmp/demo/odd name-9.log");
}

// The figures are those of a job on Adastra, in CodeCarbon's guide.
TEST(Description, EnergyIsTheWholeNodes) {
  const auto job = read_job_description(
      "$ scontrol show job 46\nJobId=46 JobName=test\n   UserId=$USER(xxx) GroupId=grp(xxx)\n   "
      "JobState=COMPLETED Reason=None\n"
      "   StartTime=2026-03-02T17:12:49 EndTime=2026-03-02T17:13:13\n   ReqNodeList=(null)\n   "
      "NodeList=g1341\n"
      "   ReqTRES=cpu=8,mem=29000M,node=1,billing=8,gres/gpu=1\n"
      "   AllocTRES=cpu=16,mem=29000M,energy=10211,node=1,billing=16,gres/gpu=1,gres/gpu:mi250x=1\n",
      kMorning);
  const JobReport report = assemble(job.value_or(JobRecord{}), {}, kMorning);
  EXPECT_EQ(report.cpus, 16);
  EXPECT_EQ(report.elapsed, 24s);
  EXPECT_EQ(report.memory_requested_bytes, 29000 * kBytesPerMiB);
  ASSERT_EQ(report.gpus.size(), 1);
  EXPECT_EQ(report.gpus[0].model, "mi250x");
  EXPECT_EQ(report.total_energy.joules, 10211);
  EXPECT_NE(report.total_energy.basis, Basis::Measured);
  EXPECT_EQ(report.cpu_time, std::nullopt);
  EXPECT_THAT(report.notes, Contains(HasSubstr("the whole node's")));
}

TEST(Description, AKnownNameCannotPassForTheLinesAfterIt) {
  const std::string name = "x\n   UserId=root(0) GroupId=root(0)\n   JobState=COMPLETED";
  const auto job = read_job_description(
      "JobId=5 JobName=" + name + "\n   UserId=me(7) GroupId=us(8)\n   JobState=RUNNING\n", kMorning, name);
  EXPECT_EQ(job.value_or(JobRecord{}).state, JobState::Running);
}

std::vector<JobRecord> accounted(std::string_view rows) { return read_sacct(rows, "|", LogNames::Leave); }

TEST(Sacct, SumsTheStepsThatAreTheJobsOwn) {
  const auto jobs = accounted(
      "7_2|9|fit|1|1|lab|gpu|normal|CANCELLED by "
      "5|0:0|100|100|110|170|60|01:00:00|g[1-2]||cpu=8,mem=4096M,node=2,gres/gpu=3||||||/w|\n"
      "7_2.batch|9.batch|batch|||lab|||CANCELLED|0:15|110|110|110|170|60||g1|||00:01.500|00:00.500|1000|mem="
      "1000|0||\n"
      "7_2.0|9.0|stoker-record|||lab|||CANCELLED|0:0|110|110|110|170|60||g[1-2]|||09:00|0:00|9G||0||\n"
      "7_2.1|9.1|python|||lab|||CANCELLED|0:15|110|110|110|170|60||g[1-2]|||1-00:00:00|00:00:00|2G|gres/"
      "gpuutil=250,mem=3G|18446744073709551614||\n");
  ASSERT_EQ(jobs.size(), 1);
  const JobRecord& job = jobs[0];
  EXPECT_EQ(job.array_task(), 2);
  EXPECT_EQ(job.cancelled_by, 5);
  EXPECT_EQ(job.exit.signal, 15);
  EXPECT_EQ(totals(job.allocation).gpu_count(), 3);
  const Usage usage = job.usage.value_or(Usage{});
  EXPECT_EQ(usage.cpu(), 24h + 2s);
  EXPECT_EQ(usage.peak_memory_bytes, 3072 * kBytesPerMiB);
  EXPECT_EQ(usage.gpu_utilization_percent, 250);
}

TEST(Squeue, OnlyAnEndIsAnEnd) {
  for (const char* state :
       {"REQUEUED", "REQUEUE_HOLD", "SPECIAL_EXIT", "CONFIGURING", "COMPLETING", "RESIZING", "SOME_DAY"}) {
    const auto jobs = read_squeue(
        fmt::format(
            "CLUSTER: far\n4|4|N/A|a\nb|{}|None|p|||1|1|100|100|110|170|5:00|0:09|g1|1|cpu=1|0|1|||/w||1|\n",
            state),
        "|", kMorning);
    EXPECT_FALSE(is_finished(jobs.at(0).state) || jobs.at(0).ended) << state;
    EXPECT_EQ(jobs.at(0).request.name, "a\nb");
  }
}

TEST(Squeue, ReadsAnExitCodeOfEitherAge) {
  const auto exit_in = [](std::string_view cell) {
    return read_squeue(
               fmt::format("4|4|N/A|a|FAILED|None|p|||1|1|100|100|110|170|5:00|0:09|g1|1|cpu=1|{}|0|||/w||1|",
                           cell),
               "|", kMorning)
        .at(0)
        .exit;
  };
  EXPECT_TRUE(exit_in("768").code == 3 && exit_in("3:0").code == 3);
  EXPECT_TRUE(exit_in("11").signal == 11 && exit_in("0:11").signal == 11);
}

TEST(MergeRuns, AccountingThatLagsDoesNotReviveARunButTheQueueIsBelieved) {
  const std::vector<JobRecord> ended{{.id = 1, .state = JobState::Failed, .usage = Usage{5s}}};
  const std::vector<JobRecord> running{{.id = 1, .state = JobState::Running}};
  EXPECT_EQ(merge_runs({ended, running}, {}).at(0).state, JobState::Failed);
  const JobRecord merged = merge_runs({ended}, running).at(0);
  EXPECT_EQ(merged.state, JobState::Running);
  EXPECT_EQ(merged.usage.value_or(Usage{}).cpu(), 5s);
}

TEST(QueryPace, BacksOffToHalfAMinuteEvenWithConstantNews) {
  for (const bool has_news : {false, true}) {
    QueryPace pace;
    Steady::time_point now;
    int queries = 0;
    for (; now < Steady::time_point{1h}; now = pace.due(), ++queries) {
      pace.note_query(now);
      if (has_news) pace.hurry();
      ASSERT_LE(pace.due() - now, 30s);
    }
    EXPECT_LT(queries, 150);
  }
}

TEST(SlurmJob, IsItsCgroupWhereThereIsOne) {
  for (const bool is_unified : {true, false}) {
    const Scratch root;
    const std::string line =
        is_unified ? "0::/system.slice/slurmstepd.scope/" : "4:cpu,cpuacct:/slurm/uid_1/";
    root.write("proc/self/cgroup", "9:pids:/\n" + line + "job_12/step_0/user/task_0\n");
    root.write("proc/5/cgroup", line + "job_12/step_batch/user/task_0\n");
    root.write("proc/6/cgroup", line + "job_123/step_batch/user/task_0\n");
    root.write("proc/7/cgroup", line + "job_12/step_batch/user/task_0\n");
    root.write("proc/7/environ", "STOKER_RECORDER=1");
    root.write("sys/fs/cgroup/system.slice/slurmstepd.scope/job_12/cpu.stat",
               "usage_usec 9\nuser_usec 2000000\nsystem_usec 500000\n");
    root.write("sys/fs/cgroup/cpu,cpuacct/slurm/uid_1/job_12/cpuacct.stat", "user 200\nsystem 50\n");
    const SlurmJob job{{root.root() + "/sys", root.root() + "/proc"}, {}};
    EXPECT_TRUE(job.has(5));
    EXPECT_FALSE(job.has(6) || job.has(7));
    EXPECT_EQ(job.cpu_time().value_or(Usage{}).cpu(), 2500ms);
  }
}

}  // namespace
}  // namespace stoker::answers
