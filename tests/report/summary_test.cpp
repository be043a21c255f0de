#include "report/summary.h"

#include "report/job_list.h"
#include "support/queue_rig.h"

namespace stoker {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

JobRecord finished(Outcome outcome,
                   std::string_view flags = "-J fit -c4 --gres=gpu:2 --mem=8G -t 60 -o /work/logs/%j") {
  QueueRig rig;
  const JobId id = rig.submit(flags);
  outcome.ended = rig.now += 15min;
  rig.queue.run_ended(id, outcome, rig.now);
  JobRecord job = rig.record(id);
  job.request.submit_dir = "/work";
  return job;
}

TEST(Summary, SetsUseAgainstTheRequest) {
  const JobRecord job = finished({.exit = {3}, .usage = Usage{40min, 5min, 2048 * kBytesPerMiB}});
  EXPECT_EQ(summarize({&job, 1}, false),
            "Job 1 (fit) FAILED: exit code 3\n"
            "  Time    15 min of a 1 h limit (25%)\n"
            "  CPU     75% efficiency: 45 min of CPU time on 4 virtual CPUs\n"
            "  Memory  peak 2 GiB of 8 GiB requested (25%)\n"
            "  GPUs    2 x a100 (virtual)\n"
            "  Nodes   gpu001 (virtual)\n"
            "  Log     logs/1\n");
  EXPECT_EQ(exit_code_of({&job, 1}), 3);
}

TEST(Summary, UnknownIsNeverZero) {
  const JobRecord job = finished({Outcome::Cause::Lost, "its keeper died"});
  EXPECT_THAT(summarize({&job, 1}, false), AllOf(HasSubstr("NODE_FAIL: its keeper died"),
                                                 HasSubstr("efficiency unknown"), HasSubstr("peak unknown")));
  EXPECT_THAT(jobs_as_json({&job, 1}, kMorning),
              AllOf(HasSubstr("\"exit_code\": null"), HasSubstr("\"peak_bytes\": null")));
  EXPECT_EQ(exit_code_of({&job, 1}), 1);
}

TEST(Summary, JobThatExitsWellAtItsLimitStillFails) {
  const JobRecord job = finished({Outcome::Cause::TimedOut});
  EXPECT_EQ(exit_code_of({&job, 1}), 1);
}

TEST(Summary, NamesStayText) {
  const JobRecord job = finished({}, "-J \x1b[2J\xff");
  for (const std::string& text :
       {summarize({&job, 1}, false), jobs_as_table({&job, 1}, kMorning), jobs_as_json({&job, 1}, kMorning)}) {
    EXPECT_THAT(text, AllOf(HasSubstr("[2J"), Not(HasSubstr("\x1b")), Not(HasSubstr("\xff"))));
  }
}

}  // namespace
}  // namespace stoker
