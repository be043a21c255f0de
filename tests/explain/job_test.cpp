#include <gmock/gmock.h>

#include "explain/evidence.h"
#include "slurm/answers/job_rows.h"
#include "support/queue_rig.h"

namespace stoker::explain {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr std::string_view kTraceback =
    "Traceback (most recent call last):\n"
    "  File \"fit.py\", line 9, in <module>\n"
    "KeyError: 'label'\n";

// An hour after its start.
Evidence job_in(JobState state, std::string_view log = "step 1\n") {
  Evidence evidence{.job = {.id = 12, .state = state, .started = kMorning}, .now = kMorning + 1h};
  evidence.last_written = evidence.now;
  LogReader reader{"log"};
  reader.feed(log);
  evidence.logs.push_back(std::move(reader).finish());
  return evidence;
}

Evidence silent_job() {
  Evidence evidence = job_in(JobState::Running);
  evidence.last_written = kMorning + 20min;
  return evidence;
}

// A GPU for each, busy for that many minutes of the hour.
void record_gpus(Evidence& evidence, const std::vector<int>& busy_minutes) {
  for (const int busy : busy_minutes) {
    GpuReport gpu{.node = "gpu001", .number = static_cast<int>(evidence.report.gpus.size())};
    gpu.utilization = Trace{256};
    for (int minute = 1; minute <= 60; ++minute) gpu.utilization.add(60 * minute, minute <= busy ? 100 : 0);
    evidence.report.gpus.push_back(std::move(gpu));
  }
}

Diagnosis why_waiting(QueueRig& rig, JobId id) {
  return diagnose({.job = rig.record(id), .now = rig.now, .prospects = rig.queue.prospects(id, rig.now)});
}

Strings options_of(const Diagnosis& diagnosis) {
  Strings options;
  for (const Alternative& alternative : diagnosis.alternatives) options.push_back(alternative.option);
  return options;
}

TEST(Waiting, TheSchedulerSaysWhatWouldStartItSoonerAndIsRight) {
  QueueRig rig;
  rig.submit("-p amd --gpus=6 --time=60");
  const JobId wide = rig.submit("-p amd --gpus=8 --time=60");
  const JobId slow = rig.submit("-p amd --gpus=2 --time=90");

  const Diagnosis first = why_waiting(rig, wide);
  EXPECT_EQ(first.expected_start, rig.now + 60min);
  EXPECT_THAT(options_of(first), Contains("--gpus=2"));
  EXPECT_THAT(first.details, Contains(HasSubstr("holds 6 GPUs")));
  EXPECT_THAT(options_of(why_waiting(rig, slow)), Contains("--time=01:00:00"));

  EXPECT_EQ(rig.why(wide), "PENDING Resources");
  must(rig.update("3", {"TimeLimit=61"}));
  EXPECT_EQ(rig.why(slow), "PENDING Priority");
  must(rig.update("3", {"TimeLimit=60"}));
  EXPECT_EQ(rig.why(slow), "RUNNING None");
  rig.end(1);
  rig.end(slow);
  EXPECT_EQ(rig.why(wide), "RUNNING None");
}

TEST(Waiting, AskingLetsNoHeldJobGo) {
  QueueRig rig;
  const JobId held = rig.submit("--hold");
  const Diagnosis diagnosis = why_waiting(rig, held);
  EXPECT_EQ(diagnosis.verdict, Verdict::Stuck);
  EXPECT_THAT(diagnosis.fix, HasSubstr("scontrol release 1"));
  rig.pass(1s);
  EXPECT_THAT(rig.launched, IsEmpty());
}

TEST(Waiting, OneThatCanNeverStartIsToldWhatWould) {
  QueueRig rig;
  const Diagnosis diagnosis = why_waiting(rig, rig.submit("-p debug --time=31"));
  EXPECT_THAT(diagnosis.cause, HasSubstr("never"));
  EXPECT_THAT(options_of(diagnosis), testing::IsSupersetOf({"--time=00:30:00", "--partition=gpu"}));
  rig.pass(1s);
  EXPECT_THAT(rig.launched, IsEmpty());
}

TEST(Waiting, SlurmsLimitsThatPassAreToldFromThoseThatDoNot) {
  for (const auto& [reason, verdict] :
       std::map<std::string, Verdict>{{"QOSMaxGRESPerUser", Verdict::Waiting},
                                      {"AssocGrpCpuLimit", Verdict::Waiting},
                                      {"AssocGrpCPURunMinutesLimit", Verdict::Waiting},
                                      {"ReqNodeNotAvail, Reserved for maintenance", Verdict::Waiting},
                                      {"SomethingNew", Verdict::Waiting},
                                      {"QOSMaxWallDurationPerJobLimit", Verdict::Stuck},
                                      {"QOSMinGRES", Verdict::Stuck},
                                      {"AssocGrpBillingMinutes", Verdict::Stuck},
                                      {"launch failed requeued held", Verdict::Stuck}}) {
    const Diagnosis diagnosis = diagnose({.job = {.site = SiteFacts{reason}}});
    EXPECT_EQ(diagnosis.verdict, verdict) << reason;
    EXPECT_THAT(diagnosis.cause, HasSubstr(reason));
  }
}

TEST(Waiting, SlurmsDependenciesAreReadBack) {
  const std::string text = "afterok:12(failed),afterany:13_*(unfulfilled),singleton(unfulfilled)";
  EXPECT_EQ(format_dependencies(answers::read_dependencies(text)), text);
  EXPECT_THAT(answers::read_dependencies("(null)").terms, IsEmpty());
}

TEST(Running, ASilentLogWithIdleGpusIsAHang) {
  Evidence evidence = silent_job();
  record_gpus(evidence, {20, 20});
  EXPECT_EQ(diagnose(evidence).verdict, Verdict::Hung);
  evidence.last_written = evidence.now;
  EXPECT_EQ(diagnose(evidence).verdict, Verdict::Doubtful);
}

TEST(Running, TheOneIdleGpuAmongSpinningOnesIsNamed) {
  Evidence evidence = silent_job();
  record_gpus(evidence, {60, 60, 20, 60});
  const Diagnosis diagnosis = diagnose(evidence);
  EXPECT_EQ(diagnosis.verdict, Verdict::Hung);
  EXPECT_THAT(diagnosis.cause, HasSubstr("GPU 2: idle for 40 min, unlike the rest"));
}

TEST(Running, SilenceAloneIsNoHangNorIsAGpuThatWasNeverUsed) {
  Evidence evidence = silent_job();
  record_gpus(evidence, {60, 0});
  EXPECT_EQ(diagnose(evidence).verdict, Verdict::Doubtful);
  evidence.last_written = evidence.now - 1min;
  EXPECT_EQ(diagnose(evidence).verdict, Verdict::Healthy);
}

TEST(Running, RanksThatAreStillMeetingAreHungOnlyAfterALongSilence) {
  Evidence evidence = job_in(JobState::Running, "Initializing distributed: GLOBAL_RANK: 0, MEMBER: 1/8\n");
  EXPECT_EQ(diagnose(evidence).verdict, Verdict::Doubtful);
  evidence.last_written = kMorning;
  EXPECT_EQ(diagnose(evidence).verdict, Verdict::Hung);
}

TEST(Running, AnEmptyLogHasNotChanged) {
  EXPECT_THAT(diagnose(job_in(JobState::Running, "")).cause, HasSubstr("Its log is still empty"));
  EXPECT_THAT(diagnose(job_in(JobState::Running)).cause, HasSubstr("Its log has just changed"));
}

TEST(Ended, TheTimeLimitIsTheCauseOnlyOfAJobThatStillWorked) {
  Evidence working = job_in(JobState::Timeout);
  Evidence idle = working;
  record_gpus(working, {60});
  record_gpus(idle, {5});
  EXPECT_EQ(diagnose(working).signature, "time-limit");
  EXPECT_EQ(diagnose(idle).signature, "hang");
  EXPECT_EQ(diagnose(job_in(JobState::Timeout, kTraceback)).signature, "exception");
}

TEST(Ended, TheStateOverrulesALogOnlyWhereItKnowsBetter) {
  EXPECT_EQ(diagnose(job_in(JobState::OutOfMemory, kTraceback)).signature, "host-memory");
  EXPECT_EQ(diagnose(job_in(JobState::NodeFail, kTraceback)).signature, "node-failure");
  EXPECT_EQ(diagnose(job_in(JobState::Cancelled, kTraceback)).signature, "exception");
  EXPECT_EQ(diagnose(job_in(JobState::Preempted)).signature, "preempted");
}

TEST(Ended, AKillBesideFullMemoryIsNoLongerAGuess) {
  Evidence evidence = job_in(JobState::Failed);
  evidence.job.exit = {137};
  EXPECT_EQ(diagnose(evidence).signature, "killed");
  NodeReport& node = evidence.report.nodes.emplace_back();
  node.name = "gpu002";
  node.memory_requested_bytes = 1000;
  node.memory_peak_bytes = 950;
  EXPECT_EQ(diagnose(evidence).signature, "host-memory");
  EXPECT_EQ(diagnose(evidence).node, "gpu002");
}

TEST(Ended, TheMemoryThatEndedItIsTheOnlyFigure) {
  Evidence evidence = job_in(JobState::OutOfMemory);
  evidence.job.explanation = "it used 53.6 MiB of memory, and had 50 MiB";
  evidence.report.memory_requested_bytes = 50 << 20;
  evidence.report.memory_peak_bytes = 59 << 20;
  EXPECT_THAT(diagnose(evidence).details,
              ElementsAre("It ended because it used 53.6 MiB of memory, and had 50 MiB."));
}

TEST(Ended, AJobThatHadGpusIsNotToldToAskForThem) {
  Evidence evidence = job_in(
      JobState::Failed, "Traceback (most recent call last):\nRuntimeError: No CUDA GPUs are available\n");
  EXPECT_THAT(diagnose(evidence).fix, HasSubstr("Request GPUs"));
  evidence.job.allocation.push_back({.node = "gpu001", .gpus = {HeldGpu{}}});
  EXPECT_THAT(diagnose(evidence).fix, HasSubstr("had 1 virtual GPU"));
  evidence.job.allocation[0].gpus[0].gpu.is_virtual = false;
  EXPECT_THAT(diagnose(evidence).fix,
              testing::AllOf(HasSubstr("had 1 GPU"), HasSubstr("--nv"), Not(HasSubstr("Request"))));
}

TEST(Ended, AMissingCommandIsAnAssignmentOnlyIfItHasThatName) {
  const auto why = [](std::string_view command) {
    Evidence evidence =
        job_in(JobState::Failed, fmt::format("job: line 3: {}: command not found\n", command));
    evidence.findings = {{.level = Level::Error,
                          .rule = "spaced-assignment",
                          .fix = "Write LR=1",
                          .file = "job.sh",
                          .line = 3,
                          .source_line = "LR = 1"}};
    return diagnose(evidence);
  };
  EXPECT_EQ(why("LR").signature, "assignment");
  EXPECT_EQ(why("LR").fix, "At job.sh:3: Write LR=1");
  EXPECT_EQ(why("STAR").signature, "command");
}

TEST(Ended, WithoutAnErrorTheLogsLastWordsAreShown) {
  const Diagnosis diagnosis = diagnose(job_in(JobState::Failed, "reading\nthe input has no atoms\n\n"));
  EXPECT_EQ(diagnosis.verdict, Verdict::Unexplained);
  EXPECT_THAT(diagnosis.related, ElementsAre(testing::FieldsAre("log", 2, "the input has no atoms")));
}

TEST(Ended, CompletedProvesNothing) {
  Evidence evidence = job_in(JobState::Completed);
  EXPECT_EQ(diagnose(evidence).verdict, Verdict::Healthy);
  evidence.job.steps.push_back({.id = 0, .state = JobState::Failed, .exit = {3}});
  EXPECT_EQ(diagnose(evidence).verdict, Verdict::Unexplained);
  EXPECT_THAT(diagnose(evidence).cause, HasSubstr("code 3"));
  EXPECT_EQ(diagnose(job_in(JobState::Completed, kTraceback)).verdict, Verdict::Failed);
  EXPECT_EQ(diagnose(job_in(JobState::Completed, "job: line 3: tree: command not found\n")).verdict,
            Verdict::Doubtful);
}

TEST(Ended, OnlyAFindingThatLeadsToTheCauseGivesTheFix) {
  Evidence evidence = job_in(JobState::Failed, "OSError: [Errno 98] Address already in use\n");
  evidence.findings = {
      {.level = Level::Error, .rule = "unit", .fix = "Write 64G.", .file = "job.sh", .line = 2}};
  EXPECT_THAT(diagnose(evidence).fix, Not(HasSubstr("job.sh")));
  evidence.findings.push_back(
      {.level = Level::Error, .rule = "launcher-per-task", .fix = "One task.", .file = "job.sh", .line = 9});
  EXPECT_EQ(diagnose(evidence).fix, "At job.sh:9: One task.");
}

TEST(Arrays, TheCommonestFailureStandsForThemAndFewTasksAreRead) {
  std::vector<JobRecord> tasks;
  for (int index = 0; index < 1000; ++index) {
    const bool fails = index == 3 || index == 700 || index == 900;
    tasks.push_back({.array = ArrayMembership{12, IndexSet::of({index})},
                     .state = fails ? JobState::Failed : JobState::Completed,
                     .started = kMorning});
  }
  int read = 0;
  const Diagnosis diagnosis = diagnose_array(tasks, [&](const JobRecord& task) {
    ++read;
    const bool is_odd_one = task.array_task() == 3;
    Evidence evidence = job_in(task.state, task.state == JobState::Completed ? "done\n"
                                           : is_odd_one ? "OSError: Disk quota exceeded\n"
                                                        : kTraceback);
    evidence.job = task;
    return diagnose(evidence);
  });
  EXPECT_EQ(diagnosis.job, "12_700");
  EXPECT_THAT(std::vector(diagnosis.details.end() - 4, diagnosis.details.end()),
              ElementsAre("Array 12 has 997 COMPLETED, 3 FAILED.", "Tasks 700,900 fare alike.",
                          HasSubstr("Task 3: The job could not write"), HasSubstr("Only 32")));
  EXPECT_EQ(read, 32);
}

}  // namespace
}  // namespace stoker::explain
