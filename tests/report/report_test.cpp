#include "report/advice.h"
#include "report/assemble.h"
#include "report/figures.h"
#include "report/job_list.h"
#include "report/report_json.h"
#include "report/summary.h"
#include "support/queue_rig.h"
#include "support/recordings.h"

namespace stoker {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

JobRecord finished(Outcome outcome,
                   std::string_view flags = "-J fit -c4 --gres=gpu:2 --mem=8G -t 60 -o /work/logs/%j",
                   Millis elapsed = 15min) {
  QueueRig rig;
  const JobId id = rig.submit(flags);
  outcome.ended = rig.now += elapsed;
  rig.queue.run_ended(id, outcome, rig.now);
  JobRecord job = rig.record(id);
  job.request.submit_dir = "/work";
  return job;
}

std::string text_of(const JobRecord& job) {
  return report_as_text(assemble(job, {}, kMorning), {.ascii = true});
}

// As if the rig's nodes were real, and each had recorded that.
JobReport metered(std::string_view flags, Recipe recipe, ExitStatus exit = {}) {
  JobRecord job = finished({.exit = exit}, flags, recipe.duration);
  std::vector<NodeFindings> nodes;
  for (NodeShare& share : job.allocation) {
    share.is_virtual = false;
    for (HeldGpu& held : share.gpus) held.gpu.is_virtual = false;
    recipe.node = {share.node,
                   false,
                   *job.started,
                   10s,
                   static_cast<int>(share.cpus.size()),
                   share.memory * kBytesPerMiB,
                   true};
    nodes.push_back(findings_of(recipe.entries(), 256));
  }
  JobReport report = assemble(job, std::move(nodes), kMorning);
  report.advice = advice_for(report);
  return report;
}

// Each as its rule, then its lines.
Strings advice(std::string_view flags, const Recipe& recipe, ExitStatus exit = {}) {
  Strings all;
  for (const Advice& one : metered(flags, recipe, exit).advice)
    all.emplace_back(trim(one.rule + " " + join(one.directives, " ")));
  return all;
}

TEST(Report, SetsUseAgainstTheRequest) {
  const JobRecord job = finished({.exit = {3}, .usage = Usage{40min, 5min, 2048 * kBytesPerMiB}});
  EXPECT_EQ(text_of(job),
            "Job 1 (fit) FAILED: exit code 3\n"
            "  Time     ###....... 15 min of a 1 h limit (25%)\n"
            "  CPU      ########.. 75% efficiency: 45 min of CPU time on 4 virtual CPUs\n"
            "  Memory   ###....... peak 2 GiB of 8 GiB requested (25%)\n"
            "  GPUs     2 x a100 (virtual)\n"
            "  Energy   2.87 Wh estimated: CPUs 2.65 Wh, memory 0.21 Wh\n"
            "  Carbon   unknown\n"
            "  Nodes    gpu001 (virtual)\n"
            "  Log      logs/1\n"
            "\n"
            "  Note     The job has no recording, so only the kernel's totals are known.\n");
  EXPECT_EQ(exit_code_of({&job, 1}), 3);
}

TEST(Report, UnknownIsNeverZero) {
  const JobRecord job = finished({Outcome::Cause::Lost, "its keeper died"});
  EXPECT_THAT(text_of(job), AllOf(HasSubstr("NODE_FAIL: its keeper died"), HasSubstr("efficiency unknown"),
                                  HasSubstr("peak unknown"), HasSubstr("Energy   unknown")));
  const JobReport report = assemble(job, {}, kMorning);
  for (const std::string& json : {jobs_as_json({&job, 1}, kMorning), reports_as_json({&report, 1})})
    EXPECT_THAT(json, AllOf(HasSubstr("\"exit_code\": null"), HasSubstr("\"peak_bytes\": null")));
  EXPECT_THAT(reports_as_json({&report, 1}), Not(HasSubstr("\"joules\": 0")));
  EXPECT_EQ(exit_code_of({&job, 1}), 1);
}

TEST(Report, JobThatExitsWellAtItsLimitStillFails) {
  const JobRecord job = finished({Outcome::Cause::TimedOut});
  EXPECT_EQ(exit_code_of({&job, 1}), 1);
}

TEST(Report, NamesStayText) {
  const JobRecord job = finished({}, "-J \x1b[2J\xff -A \x1b[2J");
  const JobReport report = assemble(job, {}, kMorning);
  for (const std::string& text :
       {text_of(job), jobs_as_table({&job, 1}, kMorning), jobs_as_json({&job, 1}, kMorning),
        reports_as_table({&report, 1}, &JobReport::account), reports_as_json({&report, 1})}) {
    EXPECT_THAT(text, AllOf(HasSubstr("[2J"), Not(HasSubstr("\x1b")), Not(HasSubstr("\xff"))));
  }
}

TEST(Report, AddsUpNodes) {
  const JobReport report = metered("-N2 -c4 --gres=gpu:2 --mem=2G", {.gpu_percent = {100, 80}});
  EXPECT_EQ(report.cpus, 8);
  EXPECT_EQ(report.cpu_time, 2h);
  EXPECT_DOUBLE_EQ(report.gpu_energy.joules, 2 * (600 + 500) * 3600);
  EXPECT_EQ(report.gpu_energy.basis, Basis::Measured);
  EXPECT_EQ(report.total_energy.basis, Basis::Estimated);
  double by_time = 0;
  for (const EnergySpan& span : report.energy_by_time) by_time += span.joules;
  EXPECT_NEAR(by_time, report.gpu_energy.joules + report.cpu_energy.joules + report.memory_energy.joules,
              0.01);
  EXPECT_THAT(report_as_text(report, {}),
              HasSubstr("  gpu002 GPU 1  80%   ▇▇▇▇▇▇▇▇▇▇▇▇▇▇▇▇  18.6 GiB  500 W  500 Wh measured\n"));
}

TEST(Report, SumThatLacksAGpuIsNotMeasured) {
  const JobReport report = metered("--gres=gpu:2", {.gpu_percent = {100}});
  EXPECT_EQ(report.gpus.at(1).energy.basis, Basis::Unknown);
  EXPECT_EQ(report.gpu_energy.basis, Basis::Estimated);
  EXPECT_THAT(report.notes, ElementsAre(HasSubstr("energy of 1 GPU is unknown")));
}

// codecarbon#544: a tracker in each rank, and each measuring every GPU.
TEST(Report, RanksRecordedApartCountTheirGpusOnce) {
  const NodeFindings rank = findings_of(Recipe{.gpu_percent = {100, 100}}.entries());
  const JobReport report = assemble("run", {rank, rank});
  EXPECT_EQ(report.gpus.size(), 2);
  EXPECT_DOUBLE_EQ(report.gpu_energy.joules, 2 * 600 * 3600);
  EXPECT_EQ(report.cpu_time, 2h);
  EXPECT_THAT(distinct_nodes(report), ElementsAre("gpu001"));
}

TEST(Report, RanksOnThePartitionsOfOneCardAddUpToIt) {
  std::vector<NodeFindings> ranks;
  for (const int partition : {128, 129}) {
    std::vector<RecordingEntry> entries = Recipe{.gpu_percent = {100}}.entries();
    entries.emplace_back(
        RecordedGpu{.uuid = "GPU-0", .meter = "card", .meter_parts = 2, .partition = partition});
    ranks.push_back(findings_of(entries));
  }
  const JobReport report = assemble("run", ranks);
  EXPECT_DOUBLE_EQ(report.gpu_energy.joules, 2 * 600 * 3600);
  EXPECT_EQ(report.gpu_energy.basis, Basis::Measured);
}

TEST(Report, ManyGpusStillFitOnAScreen) {
  Recipe recipe{.duration = 2min, .gpu_percent = std::vector(8, 90)};
  std::vector<NodeFindings> nodes;
  for (int node = 0; node < 40; ++node) {
    recipe.node.name = fmt::format("n{:02}", node);
    recipe.gpu_percent[3] = node == 17 ? 5 : 90;
    nodes.push_back(findings_of(recipe.entries(), 256));
  }
  const std::string text = report_as_text(assemble("run", nodes), {});
  EXPECT_LT(std::ranges::count(text, '\n'), 45);
  EXPECT_THAT(text, AllOf(HasSubstr("n17 GPU 3  5%"), HasSubstr("most used of 320")));
}

TEST(Totals, AreByAccount) {
  const std::vector reports{metered("-A a --gres=gpu:1", {.gpu_percent = {100}}), metered("-A b -c3", {}),
                            metered("-A a --gres=gpu:2", {.gpu_percent = {0, 0}})};
  const auto totals = totals_by(reports, &JobReport::account);
  EXPECT_EQ(totals.at("a").jobs, 2);
  EXPECT_DOUBLE_EQ(totals.at("a").gpu_hours, 3);
  EXPECT_DOUBLE_EQ(totals.at("a").gpu_energy.joules, 800 * 3600);
  EXPECT_EQ(totals.at("b").gpu_energy.basis, Basis::Unknown);
  EXPECT_EQ(totals.at("b").billing_units, 3);
  EXPECT_EQ(totals_of(reports).gpu_energy.basis, Basis::Measured);
}

TEST(Advice, IsSilentOnAWellSizedJob) {
  EXPECT_THAT(advice("-c4 --gres=gpu:4 --mem=2G -t 90", {.busy_cpus = 3.9, .gpu_percent = {95, 90, 97, 85}}),
              IsEmpty());
}

TEST(Advice, IsSilentWithoutEvidence) {
  const std::string flags = "--gres=gpu:1 --mem=64G -t 600";
  EXPECT_THAT(advice(flags, {.duration = 30s, .gpu_percent = {0}}), IsEmpty());
  EXPECT_THAT(advice(flags, {.duration = 2min, .gpu_percent = {0}}, {1}), IsEmpty());
  EXPECT_THAT(advice_for(assemble(finished({.usage = Usage{}}, flags), {}, kMorning)), IsEmpty());
}

TEST(Advice, IsSilentOnAGpuWhoseSensorDiedEarly) {
  std::vector<RecordingEntry> entries =
      Recipe{.duration = 5min, .gpu_percent = {0}, .has_end = false}.entries();
  entries.emplace_back(RecordedEnd{1h});
  EXPECT_THAT(advice_for(assemble("run", {findings_of(entries)})), IsEmpty());
}

TEST(Advice, IdleGpusAreGivenBackInTheFormThatAskedForThem) {
  const Recipe recipe{.gpu_percent = {90, 0, 0, 0}};
  EXPECT_THAT(advice("--gres=gpu:a100:4", recipe), ElementsAre("idle-gpu #SBATCH --gres=gpu:a100:1"));
  EXPECT_THAT(advice("-N2 --gpus-per-node=4", recipe), ElementsAre("idle-gpu #SBATCH --gpus-per-node=1"));
  EXPECT_THAT(advice("--gpus=4", recipe), ElementsAre("idle-gpu #SBATCH --gpus=1"));
  EXPECT_THAT(advice("--gpus=1", {.gpu_percent = {0}}), ElementsAre("idle-gpu"));
}

TEST(Advice, StarvationNeedsBusyCpusAndAHungryGpu) {
  EXPECT_THAT(advice("-c2 --gpus=1", {.busy_cpus = 2, .gpu_percent = {40}}),
              ElementsAre("starved-gpu #SBATCH --cpus-per-task=4"));
  EXPECT_THAT(advice("-c8 --gpus=1", {.busy_cpus = 2, .gpu_percent = {40}}), IsEmpty());
  const auto slow_start = [](GpuSample& sample) { sample.utilization_percent = sample.at < 1min ? 0 : 100; };
  EXPECT_THAT(advice("--gpus=1", {.duration = 2min, .gpu_percent = {100}, .tamper = slow_start}), IsEmpty());
}

TEST(Advice, NamesTheRankThatStandsApart) {
  for (const auto& percent : {std::vector{55, 50, 98, 52}, {95, 97, 40, 92}})
    EXPECT_THAT(metered("-c8 --gpus=4", {.gpu_percent = percent}).advice.at(0).message,
                testing::StartsWith("GPU 2 was"));
  EXPECT_THAT(advice("-c8 --gpus=4", {.gpu_percent = {20, 45, 70, 95}}), IsEmpty());
}

TEST(Advice, ThePowerCapIsNotThrottling) {
  const auto throttled_by = [](int reason) {
    return advice("--gpus=1",
                  {.gpu_percent = {99}, .tamper = [=](GpuSample& sample) { sample.throttles = reason; }});
  };
  EXPECT_THAT(throttled_by(kThrottleHeat), ElementsAre("throttling"));
  EXPECT_THAT(throttled_by(kThrottlePowerCap), IsEmpty());
}

TEST(Advice, SizesMemoryAndTimeWithRoomToSpare) {
  const Recipe recipe{.memory_bytes = 5000 * kBytesPerMiB};
  EXPECT_THAT(advice("--mem=64G -t 600", recipe),
              ElementsAre("memory-over-asked #SBATCH --mem=7G", "time-over-asked #SBATCH --time=01:35:00"));
  EXPECT_THAT(advice("-c8 --mem-per-cpu=8G", recipe),
              ElementsAre("memory-over-asked #SBATCH --mem-per-cpu=1G"));
  EXPECT_THAT(advice("--mem=4G", recipe), ElementsAre("memory-exceeded #SBATCH --mem=7G"));
}

}  // namespace
}  // namespace stoker
