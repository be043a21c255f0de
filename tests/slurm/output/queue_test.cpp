#include "slurm/output/job_listing.h"
#include "slurm/output/priority_listing.h"
#include "slurm/output/scene.h"
#include "slurm/output/step_listing.h"

namespace stoker::output {
namespace {

JobSource source_of(std::span<const JobRecord> jobs) {
  return [jobs](const auto& take) { std::ranges::for_each(jobs, take); };
}

using testing::HasSubstr;

std::string queue(const std::vector<JobRecord>& jobs, const Format& format,
                  const Style& style = scene_style(), std::string_view order = kJobOrder,
                  const JobRows& rows = {}) {
  const Listing listing =
      list_jobs(source_of(jobs), rows, must(parse_view(job_field_names(), format, order)), style);
  EXPECT_THAT(listing.complaints, testing::IsEmpty());
  return listing.text;
}

std::string ids(const std::vector<JobRecord>& jobs, std::string_view order = "i", const JobRows& rows = {}) {
  return join(words(queue(jobs, {"%i"}, scene_style(false), order, rows)), " ");
}

std::string matching(const JobFilter& filter) {
  auto jobs = scene_jobs();
  keep_matching(jobs, filter);
  return ids(jobs);
}

TEST(Squeue, PrintsWhatSlurmPrinted) {
  EXPECT_EQ(queue(scene_jobs(), {std::string{kJobFormat}}), recorded("squeue"));
  EXPECT_EQ(queue(scene_jobs(), {"%i|%A|%F|%K|%j|%T|%r|%P|%M|%l|%S|%D|%C|%m|%b|%N|%E|%Q|%k"}),
            recorded("squeue-wide"));
  EXPECT_EQ(
      queue(scene_jobs("10,11,12,13,17"),
            {"JobID:|,tres-alloc:|,tres-per-node:|,tres-per-job:|,tres-per-task:|,mem-per-tres:|,StdOut:",
             true}),
      recorded("squeue-tres"));
}

TEST(Squeue, ListsLiveStepsAsSlurmDid) {
  const View view = must(parse_view(step_field_names(), {std::string{kStepFormat}}, kStepOrder));
  EXPECT_EQ(list_steps(scene_jobs(), {}, view, scene_style()).text, recorded("squeue-steps"));
  EXPECT_EQ(
      list_steps(scene_jobs(), {.jobs = must(parse_job_selectors("13_1.batch"))}, view, scene_style(false))
          .text,
      "     13_1.batch    batch       cpu   nobody      0:10 cpu001\n");
}

TEST(Squeue, CutsPadsAndAligns) {
  EXPECT_EQ(queue(scene_jobs("10"), {"[%10j][%.10j][%3j][%.3P]"}),
            "[NAME      ][      NAME][NAM][PAR]\n[train     ][     train][tra][amd]\n");
  EXPECT_EQ(queue(scene_jobs("10"), {"jobid:5x,NAME:.x,state:###,Partition", true}, scene_style(false)),
            "10   xtrainxRUNNING###amd                 \n");
}

TEST(Squeue, AllHasEveryLetterInSlurmsOrder) {
  EXPECT_EQ(
      queue({}, {"%all"}),
      "ACCOUNT|TRES_PER_NODE|MIN_CPUS|MIN_TMP_DISK|END_TIME|FEATURES|GROUP|OVER_SUBSCRIBE|JOBID|NAME|COMMENT|"
      "TIME_LIMIT|MIN_MEMORY|REQ_NODES|COMMAND|PRIORITY|QOS|REASON||ST|USER|RESERVATION|WCKEY|EXC_NODES|NICE|"
      "S:C:T|JOBID|EXEC_HOST|CPUS|NODES|DEPENDENCY|ARRAY_JOB_ID|GROUP|SOCKETS_PER_NODE|CORES_PER_SOCKET|"
      "THREADS_PER_CORE|ARRAY_TASK_ID|TIME_LEFT|TIME|NODELIST|CONTIGUOUS|PARTITION|PRIORITY|NODELIST(REASON)|"
      "START_TIME|STATE|UID|SUBMIT_TIME|LICENSES|CORE_SPEC|SCHEDNODES|WORK_DIR\n");
}

TEST(Squeue, NamesAnUnknownFieldAndPrintsTheRest) {
  const View by_letter = must(parse_view(job_field_names(), {"%-10i|%.i|"}, ""));
  const Listing listing = list_jobs(source_of(scene_jobs("10")), {}, by_letter, scene_style());
  EXPECT_EQ(listing.text, "%-10i|JOBID|\n%-10i|10|\n");
  EXPECT_EQ(listing.complaints.at(0).message, "Invalid job format specification: -");
  EXPECT_EQ(must(parse_view(job_field_names(), {"Partiton", true}, "")).layout.complaints.at(0).advice,
            "Did you mean Partition?");
  EXPECT_THAT(complaint(parse_view(job_field_names(), {"%99999999999i"}, "")), HasSubstr("at most 10000"));
  EXPECT_THAT(complaint(parse_view(job_field_names(), {"%i"}, "-9")),
              HasSubstr("Invalid sort specification: 9"));
}

TEST(Squeue, SortsNumbersAsNumbersAndUnknownTimesLast) {
  const auto jobs = scene_jobs("7,10,11,17");
  EXPECT_EQ(ids(jobs, "-i"), "17 11 10 7");
  EXPECT_EQ(ids(jobs, "m"), "17 10 7 11");
  EXPECT_EQ(ids(jobs, "S,i"), "7 10 11 17");
  EXPECT_EQ(ids(jobs, "-D,+j"), "11 17 7 10");
}

TEST(Squeue, ExpandsAndNarrowsArrays) {
  EXPECT_EQ(ids(scene_jobs("13_[1,3-5]")), "13_1 13_[3-5%2]");
  EXPECT_EQ(ids(scene_jobs("13_4")), "13_4");
  EXPECT_EQ(queue(scene_jobs("13_[1,8-9]"), {"%i %t %K"}, scene_style(false), "i", {.one_per_task = true}),
            "13_1 R 1\n13_8 PD 8\n13_9 PD 9\n");
}

TEST(Squeue, GivesAJobARowInEachPartitionWhenAsked) {
  auto jobs = scene_jobs("17");
  jobs[0].request.partitions = {"gpu", "debug"};
  EXPECT_EQ(queue(jobs, {"%P"}, scene_style(false)), "gpu,debug\n");
  EXPECT_EQ(queue(jobs, {"%P"}, scene_style(false), "P", {.one_per_partition = true}), "debug\ngpu\n");
}

TEST(Squeue, EscapesOtherPeoplesTextOnlyForATerminal) {
  auto jobs = scene_jobs("10");
  jobs[0].request.name = "é\x1b[2J";
  Style style = scene_style(false);
  EXPECT_EQ(queue(jobs, {"%j"}, style), "é\x1b[2J\n");
  style.for_terminal = true;
  EXPECT_EQ(queue(jobs, {"%j|%1j|"}, style), "é\\x1b[2J| |\n");
}

TEST(Squeue, ObeysTheTimeFormatAndTheUnits) {
  Style style = scene_style(false);
  style.time_format = "relative";
  style.units.convert = false;
  EXPECT_EQ(queue(scene_jobs("11,12"), {"%S|%e|%m"}, style, "i"),
            "09:22:20|Tomorr 09:22|102400M\n09:22:24|Mon 09:22|8192M\n");
  style.time_format = "%d.%m.";
  EXPECT_EQ(queue(scene_jobs("17"), {"%V %S"}, style), "25.12. N/A\n");
}

TEST(JobFilter, KeepsJobsThatPassEveryTest) {
  EXPECT_EQ(matching({.states = must(parse_states({"pd", "FAILED", "CF"})), .partitions = {"amd", "gpu"}}),
            "8 17 18");
  EXPECT_EQ(matching({.names = {"TRAIN", "done"}}), "7 10");
  EXPECT_EQ(matching({.accounts = {"project_1"}, .qos = {"normal"}}), "10");
  EXPECT_EQ(matching({.nodes = {"gpu002"}}), "11 12");
  EXPECT_EQ(matching({.cpu_count = must(parse_bounds("8-10"))}), "7 10");
  EXPECT_EQ(matching({.users = std::vector<uid_t>{}}), "");
  EXPECT_THAT(complaint(parse_states({"runing"})), HasSubstr("Invalid job state specified: runing"));
  EXPECT_THAT(complaint(parse_bounds("4-2")), HasSubstr("\"4-2\" is not"));
}

TEST(Sprio, ListsOnlyJobsThatWaitTheirTurn) {
  auto jobs = scene_jobs("10,17,18");
  std::erase_if(jobs, [](const JobRecord& job) { return !competes(job, at(34)); });
  const View view =
      must(parse_view(priority_field_names(), {std::string{priority_format(false, false)}}, "i"));
  EXPECT_EQ(list_priorities(jobs, {}, view, scene_style()).text,
            "          JOBID PARTITION   PRIORITY       SITE\n"
            "             17 gpu                1          0\n");
  EXPECT_EQ(list_weights(view, scene_style(false)).text, "        Weights                               1\n");
}

}  // namespace
}  // namespace stoker::output
