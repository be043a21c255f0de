#include "slurm/output/accounting.h"

#include "slurm/account_tree.h"
#include "slurm/output/associations.h"
#include "slurm/output/scene.h"

namespace stoker::output {
namespace {

using Shape = ReportFormat::Shape;
using testing::HasSubstr;

ReportFormat aligned(std::string_view fields) { return {words(fields, ",")}; }
ReportFormat parsable(std::string_view fields) { return {words(fields, ","), Shape::ParsableWithoutTail}; }

AccountingQuery named(std::string_view ids, bool with_steps = true) {
  return {.filter = {.jobs = must(parse_job_selectors(ids))}, .with_steps = with_steps};
}

std::string sacct(const AccountingQuery& query, const ReportFormat& format,
                  const Style& style = scene_style(false)) {
  return must(report_accounting(scene_jobs(), query, format, style));
}

std::string ids(AccountingQuery query) {
  query.with_steps = false;
  return join(words(sacct(query, parsable("JobID"))), " ");
}

constexpr std::string_view kRecordedJobs = "7,8,9,10,11,12,13,14,17";

TEST(Sacct, PrintsWhatSlurmPrinted) {
  EXPECT_EQ(sacct(named(kRecordedJobs), aligned(kSacctFormat), scene_style()), recorded("sacct"));

  // Slurm writes 0 for the energy that it did not measure.
  const std::string expected =
      replace_all(replace_all(recorded("sacct-wide"), "||0||", "||||"), "||0|lr", "|||lr");
  const std::string fields = replace_all(cut(expected, '\n').before, "|", ",");
  EXPECT_EQ(sacct(named(kRecordedJobs), parsable(fields), scene_style()), expected);
}

TEST(Sacct, MarksCutTextButNeverCutsANumber) {
  EXPECT_EQ(
      sacct(named("11", false), aligned("jobname%5,state%-12,nnodes%3,elapsed%5,start%10"), scene_style()),
      "JobNa State        NNo Elaps      Start \n"
      "----- ------------ --- ----- ---------- \n"
      "mult+ RUNNING        2 00:00:14 2026-12-25 \n");
}

TEST(Sacct, TakesAbbreviationsAndDelimiters) {
  EXPECT_EQ(
      sacct(named("7", false), {{"job", " jobn", "alloc", "time"}, Shape::Parsable, "^|^"}, scene_style()),
      "JobID^|^JobName^|^AllocCPUS^|^Timelimit^|^\n7^|^done^|^10^|^00:15:00^|^\n");
  EXPECT_THAT(complaint(report_accounting({}, {}, aligned("MaxRS5"), scene_style())),
              HasSubstr("Did you mean MaxRSS?"));
  EXPECT_THAT(complaint(report_accounting({}, {}, aligned("JobID%wide"), scene_style())),
              HasSubstr("JobID%-30"));
}

TEST(Sacct, KnowsEveryFieldOfItsLongFormats) {
  EXPECT_EQ(must(report_accounting({}, {}, parsable(kLongSacctFormat), scene_style())),
            replace_all(kLongSacctFormat, ",", "|") + "\n");
  EXPECT_EQ(must(report_live_steps({}, {}, false, parsable(kSstatFormat), scene_style())).text,
            replace_all(kSstatFormat, ",", "|") + "\n");
}

TEST(Sacct, ShowsOnlyTheStepsAndTasksNamed) {
  EXPECT_EQ(sacct(named("7.0,8.batch,13_4"), parsable("JobID")), "7.0\n8.batch\n13_4\n");
  AccountingQuery tasks = named("13_[1-3]");
  tasks.one_per_task = true;
  EXPECT_EQ(ids(tasks), "13_1 13_2 13_3");
}

TEST(Sacct, ConvertsUnits) {
  const auto in = [](Units units) {
    return sacct(named("10,11", false), parsable("ReqMem"), {.now = at(34), .units = units, .header = false});
  };
  EXPECT_EQ(in({.convert = false}), "29000M\n204800M\n");
  EXPECT_EQ(in({.fixed = 'G'}), "28.32G\n200G\n");
  EXPECT_EQ(in({.fixed = 'K'}), "29696000K\n209715200K\n");
  EXPECT_EQ(format_size(1536, 'K', {}), "1.50M");
}

TEST(Sacct, ChoosesItsWindowAsSlurmDoes) {
  EXPECT_EQ(ids({}), "7 8 9 10 11 12 14 13_0 13_1 13_[2-9%2] 17");
  EXPECT_EQ(ids(named("18")), "18");
  EXPECT_EQ(ids({.since = at(18), .until = at(19)}), "8 9 10 11");
  EXPECT_EQ(ids({.states = {{JobState::Running}}}), "10 11 12 13_0 13_1");
  EXPECT_EQ(ids({.states = {{JobState::Running}}, .since = at(16)}), "7");
  EXPECT_EQ(ids({.states = {{JobState::Failed}}}), "");
  EXPECT_EQ(ids({.states = {{JobState::Failed}}, .since = at(0), .until = at(34)}), "8");
  EXPECT_THAT(complaint(AccountingQuery{.since = at(40)}.window(at(34))), HasSubstr("is after end time"));

  Style tomorrow = scene_style(false);
  tomorrow.now += 24h;
  EXPECT_EQ(sacct({.filter = {.partitions = {"amd"}}, .with_steps = false}, parsable("JobID"), tomorrow),
            "10\n");
}

TEST(Sacct, TruncatesTimesToTheWindow) {
  AccountingQuery query = named("10", false);
  query.since = at(25);
  query.until = at(30);
  query.truncate = true;
  EXPECT_EQ(sacct(query, parsable("Start,End,Elapsed")),
            "2026-12-25T09:22:25|2026-12-25T09:22:30|00:00:05\n");
}

TEST(Sacct, ElapsedIsEndLessStartAsTheyAreShown) {
  auto jobs = scene_jobs("10");
  jobs[0].steps.resize(1);
  jobs[0].started = jobs[0].steps[0].started = at(25) + 900ms;
  jobs[0].ended = jobs[0].steps[0].ended = at(26) + 100ms;
  EXPECT_EQ(must(report_accounting(jobs, named("10"), parsable("Start,End,ElapsedRaw"), scene_style(false))),
            "2026-12-25T09:22:25|2026-12-25T09:22:26|1\n2026-12-25T09:22:25|2026-12-25T09:22:26|1\n");
}

TEST(Sacct, ShowsAJobCancelledWhileItWaited) {
  auto jobs = scene_jobs("18");
  jobs[0].state = JobState::Cancelled;
  jobs[0].ended = at(30);
  jobs[0].cancelled_by = 0;
  EXPECT_EQ(
      must(report_accounting(jobs, named("18"), parsable("State,NodeList,Elapsed"), scene_style(false))),
      "CANCELLED by 0|None assigned|00:00:00\n");
}

TEST(Sstat, ShowsEnergyDiskAndGpus) {
  auto jobs = scene_jobs("11");
  jobs[0].steps[1].usage = {8s, 4s, 1392 * 1024, 4096, 6 * kBytesPerMiB, 10211, 360, 2048 * kBytesPerMiB};
  const ReportFormat format = parsable(
      "ConsumedEnergy,ConsumedEnergyRaw,AveDiskWrite,MaxDiskWrite,TRESUsageInTot,TRESUsageInAve,"
      "TRESUsageOutTot");
  EXPECT_EQ(
      must(report_live_steps(jobs, must(parse_job_selectors("11.0")), false, format, scene_style(false)))
          .text,
      "10.21K|10211|1.50M||cpu=00:00:12,energy=10211,fs/disk=4096,gres/gpumem=2G,gres/gpuutil=360|"
      "cpu=00:00:03,energy=2552,fs/disk=1024,gres/gpumem=512M,gres/gpuutil=90|fs/disk=6291456\n");
}

TEST(Sstat, ShowsWhatWasMeasuredAndNothingElse) {
  auto jobs = scene_jobs("11,17");
  jobs[0].steps[0].usage = {10ms, 0ms, 12896 * 1024};
  jobs[0].steps[1].usage = {8s, 4s, 1392 * 1024};
  const ReportFormat format = parsable("JobID,NTasks,AveCPU,MaxRSS,AveRSS,MaxVMSize,TRESUsageInTot");
  const auto sstat = [&](std::string_view list, bool all_steps) {
    return must(
        report_live_steps(jobs, must(parse_job_selectors(list)), all_steps, format, scene_style(false)));
  };
  const std::string batch = "11.batch|1|00:00:00|12896K|12896K||cpu=00:00:00,fs/disk=0,mem=12896K\n";
  const std::string first = "11.0|4|00:00:03|1392K|||cpu=00:00:12,fs/disk=0\n";
  EXPECT_EQ(sstat("11", true).text, batch + first);
  EXPECT_EQ(sstat("11", false).text, first);
  EXPECT_EQ(sstat("11.batch", false).text, batch);
  EXPECT_EQ(sstat("17", false).complaints.at(0).message, "No steps running for job 17");
  EXPECT_EQ(sstat("11.7", false).complaints.at(0).message, "StepId=11.7 not found running.");
}

std::string sacctmgr(std::string_view line, Shape shape, bool header = true) {
  return must(report_entities(must(parse_entity_query(words(line), false)), new_book(), "lab",
                              {.shape = shape}, scene_style(header)));
}

TEST(Sacctmgr, ShowsTheOneQosAsSlurmDid) {
  EXPECT_EQ(sacctmgr("qos", Shape::Aligned), recorded("qos"));
  EXPECT_EQ(sacctmgr("qos", Shape::ParsableWithoutTail), recorded("qos-P"));
  EXPECT_EQ(sacctmgr("qos where name=high", Shape::Aligned, false), "");
}

TEST(Sacctmgr, HasAClusterAndNoAssociations) {
  EXPECT_EQ(sacctmgr("clusters format=cluster", Shape::Parsable, false), "lab|\n");
  EXPECT_EQ(sacctmgr("user ada format=account%256", Shape::Aligned, false), "");
  EXPECT_EQ(sacctmgr("assoc user=ada format=account,qos", Shape::ParsableWithoutTail), "Account|QOS\n");
  EXPECT_THAT(complaint(parse_entity_query(words("events"), false)), HasSubstr("\"events\""));
}

}  // namespace
}  // namespace stoker::output
