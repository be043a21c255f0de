#include "report/trial.h"

#include "commands/submission.h"
#include "support/requests.h"

namespace stoker {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

using Trials = std::vector<GpuTrial>;

GpuTrial ran(const char* type, std::int64_t peak_gib, std::int64_t gib,
             JobState state = JobState::Completed) {
  JobReport report{.state = state, .started = kMorning, .elapsed = 10min, .billing = 10};
  GpuReport& gpu = report.gpus.emplace_back();
  gpu.utilization_percent = 70;
  gpu.watched_share = gpu.busy_share = 1;
  gpu.memory_peak_bytes = peak_gib << 30;
  gpu.memory_bytes = gib << 30;
  return {type, report};
}

template <class T>
GpuTrial with(T GpuReport::*field, std::type_identity_t<T> value) {
  GpuTrial trial = ran("l4", 2, 24);
  trial.report->gpus[0].*field = value;
  return trial;
}

Submission tried(std::string_view flags) {
  Submission job{.options = settings_from_flags(must(parse_flags(flags_of(kSbatch), words(flags))))};
  revise(job, trial_of(request_of(flags), "l4"));
  return must(reread(job, Judge::Stoker));
}

TEST(TrialJob, IsOneGpusPartOfTheScriptsJob) {
  for (const char* flags :
       {"-N2 --ntasks-per-node=4 --gres=gpu:v100:4 --exclusive", "-n8 --gpus-per-task=1", "-G4"}) {
    const Resources asked = tried(flags).request.resources;
    EXPECT_TRUE(asked.max_nodes == 1 && asked.tasks == 1 && asked.gpus_per_node->count == 1) << flags;
    EXPECT_FALSE(asked.gpus || asked.gpus_per_task || asked.tasks_per_node || asked.exclusive) << flags;
    EXPECT_EQ(asked.gpu_type(), "l4");
  }
  EXPECT_EQ(tried("-n4 --gpus=1").request.resources.tasks, 4);
}

TEST(TrialJob, LeavesTheRealRunsLogAloneAndStartsNoChain) {
  const Submission job = tried("-a 3-9 -o real.out -e real.err --signal=B:USR1@60");
  EXPECT_EQ(job.request.output, "trial-l4-%j.out");
  EXPECT_FALSE(job.request.array || job.request.warning_signal || !job.request.error.empty());
  EXPECT_EQ(job.environment.get("SLURM_ARRAY_TASK_ID"), "3");
}

TEST(ExhaustionFinder, SeesAcrossPiecesAndOnlyTheGpusMemory) {
  ExhaustionFinder finder;
  finder.read("java.lang.OutOfMemoryError; Out of memory: killed\n" + std::string(500, '.') + "CUDA out o");
  EXPECT_FALSE(finder.has_found());
  finder.read("f memory. Tried to allocate");
  finder.read(std::string(500, '.'));
  EXPECT_TRUE(finder.has_found());
}

TEST(Recommendation, IsTheSmallestWithHeadroomInAnyOrder) {
  const Trials trials{ran("h100", 22, 96),
                      ran("l4", 22, 24),
                      ran("t4", 1, 16, JobState::Failed),
                      ran("a100", 22, 40, JobState::Timeout),
                      {"b200", fail("no such type")}};
  const Recommendation advice = recommend(trials);
  EXPECT_THAT(advice.directives, ElementsAre("#SBATCH --gpus-per-node=a100:1"));
  EXPECT_THAT(advice.reason, HasSubstr("time limit"));
  EXPECT_THAT(trials_text(trials), AllOf(HasSubstr("too tight"), HasSubstr("b200: no such type"),
                                         HasSubstr("1.67 (10/h)"), HasSubstr("Use a100.")));
}

TEST(Recommendation, NeedsASensorThatLasted) {
  EXPECT_EQ(fit_of(with(&GpuReport::watched_share, 0.5)), Fit::Unmeasured);
}

TEST(Recommendation, WeighsWhatTheTypesCost) {
  Trials trials{ran("h100", 10, 80), ran("a100", 10, 80)};
  trials[0].report->billing = 20;
  EXPECT_EQ(recommend(trials).type, "a100");
  EXPECT_THAT(recommend(trials).reason, testing::Not(HasSubstr("h100")));
  trials[0].report->elapsed = 2min;
  EXPECT_THAT(recommend(trials).reason, HasSubstr("h100 finished sooner"));
}

TEST(Recommendation, SaysWhyThereIsNone) {
  GpuTrial exhausted = ran("l4", 2, 24);
  exhausted.ran_out_of_gpu_memory = true;
  const std::pair<GpuTrial, const char*> cases[] = {
      {exhausted, "memory ran out"},
      {ran("l4", 23, 24), "over 90%"},
      {ran("l4", 2, 24, JobState::OutOfMemory), "failed"},
      {ran("l4", 2, 24, JobState::Cancelled), "cut short"},
      {with(&GpuReport::is_virtual, true), "virtual"},
      {with(&GpuReport::memory_peak_bytes, std::nullopt), "not measured"},
      {with(&GpuReport::busy_share, 0), "never used"},
      {{"l4", fail("no")}, "took none"}};
  for (const auto& [trial, reason] : cases) {
    const Recommendation advice = recommend({&trial, 1});
    EXPECT_THAT(advice.directives, IsEmpty());
    EXPECT_THAT(advice.reason, HasSubstr(reason));
  }
}

}  // namespace
}  // namespace stoker
