#include "site/fabric/table.h"

#include "base/files.h"
#include "site/fabric/render.h"
#include "site/fabric/table_reader.h"
#include "support/results.h"

namespace stoker::fabric {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

std::string published() { return must(read_file(STOKER_TESTS_DIR "/site/fabric/tables/mi300x.txt")); }

std::vector<Run> runs_in(std::string_view text) {
  TableReader reader{"log"};
  reader.feed(text);
  return std::move(reader).finish();
}

Judgement judged(std::string_view text, std::optional<double> expected = {}) {
  const std::vector<Run> runs = runs_in(text);
  EXPECT_EQ(runs.size(), 1U);
  return judge_run(runs.at(0), expected);
}

std::string published_as(std::string_view model) {
  return replace_all(published(), "AMD Instinct MI300X VF", model);
}

std::string published_up_to(std::string_view text) { return published().substr(0, published().find(text)); }

TEST(FabricTable, ThePublishedRunIsHealthyByItsLargeSizesAndNotByItsAverage) {
  const Judgement judgement = judged(published());
  EXPECT_EQ(judgement.verdict, Verdict::Healthy);
  EXPECT_EQ(judgement.run.rows.size(), 34U);
  EXPECT_EQ(judgement.run.peak()->bus_bandwidth(), 310.29);
  EXPECT_EQ(judgement.judged_bandwidth, 309.22);
  EXPECT_EQ(judgement.mark->bus_bandwidth, 314);
  EXPECT_THAT(judgement.run.nodes(), ElementsAre("ccw-gpu-1"));
}

TEST(FabricTable, LineEndsCaseLabelsAndLogsChangeNothing) {
  const std::string clean = judgements_as_json(std::vector{judged(published())});
  for (const std::string& text :
       {std::string{kByteOrderMark} + published(), replace_all(published(), "\n", "\r\n"),
        replace_all(published(), "\n", "\n\n"), replace_all(published(), "\n", "\n 0: "),
        replace_all(published(), "\n", "\n[1,0]<stdout>:"), replace_all(published(), "\n", "\n[12:00:01] "),
        replace_all(published(), "\n", "\n2026-01-02 12:00:01,500 0: "),
        replace_all(published(), "busbw", "BUSBW"),
        replace_all(published(), "\n", "\nn1:7:7 [0] NCCL INFO x\n")})
    EXPECT_EQ(judgements_as_json(std::vector{judged(text)}), clean);
}

TEST(FabricTable, IsWholeIfItHasTheLastSizeThatItsStepsReach) {
  const std::string without_footer = published_up_to("# Out of bounds");
  EXPECT_EQ(judged(replace_all(without_footer, "maxBytes 8589934592", "maxBytes 10737418240")).verdict,
            Verdict::Healthy);
  const std::string broken = replace_all(published(), " 309.26", " n1:7:7 [0] NCCL INFO x\n");
  EXPECT_EQ(judged(broken).verdict, Verdict::Incomplete);
}

TEST(FabricTable, HalvesThatDisagreeAreNoted) {
  EXPECT_THAT(judged("1073741824 268435456 float sum -1 9 13 23 0 1 134 235 0\n").run.notes,
              Contains(HasSubstr("23.00 GB/s out of place, and 235.00 in place")));
}

TEST(FabricTable, EachLayoutIsReadByItsHeading) {
  const Row old = judged(
                      "# size count type redop time algbw busbw error time algbw busbw error\n"
                      "1024 256 float sum 10.0 1.0 2.0 2e-07 11.0 3.0 4.0 2e-07\n")
                      .run.rows.at(0);
  EXPECT_EQ(old.out_of_place->bus_bandwidth, 2);
  EXPECT_EQ(old.in_place->bus_bandwidth, 4);
  EXPECT_EQ(old.in_place->wrong, std::nullopt);

  const Row recent =
      judged(
          "# size count type redop root time algbw busbw #wrong i_min i_max i_p99 i_cv% "
          "time algbw busbw #wrong i_min i_max i_p99 i_cv% timestamp\n"
          "1024 256 float sum -1 10 1 2 N/A 7 7 7 7 11 3 4 1.5e+06 7 7 7 7 2025-10-01 10:00:00\n")
          .run.rows.at(0);
  EXPECT_EQ(recent.out_of_place->wrong, std::nullopt);
  EXPECT_EQ(recent.in_place->bus_bandwidth, 4);
  EXPECT_EQ(recent.in_place->wrong, 1'500'000);

  EXPECT_EQ(judged("1024 256 float sum -1 10 1 2 0\n").run.rows.at(0).bus_bandwidth(), 2);
}

TEST(FabricTable, WrongSumsOutweighSpeed) {
  EXPECT_EQ(judged(replace_all(published(), "310.29      0", "310.29      3")).verdict, Verdict::WrongSums);
  EXPECT_EQ(judged(replace_all(published(), "0 OK", "2 FAILED")).verdict, Verdict::WrongSums);
}

TEST(FabricTable, EachModelHasItsOwnMarkOrNone) {
  EXPECT_EQ(judged(published_as("NVIDIA H100 80GB HBM3")).verdict, Verdict::Slow);
  EXPECT_EQ(judged(published_as("NVIDIA A100-SXM4-80GB")).verdict, Verdict::Healthy);
  for (const char* model :
       {"NVIDIA H100 PCIe", "NVIDIA H200 NVL", "NVIDIA GH200 480GB", "NVIDIA RTX A1000"}) {
    const Judgement judgement = judged(published_as(model));
    EXPECT_EQ(judgement.verdict, Verdict::Unjudged) << model;
    EXPECT_THAT(judgement.reasons, Contains(HasSubstr("No mark is known for " + std::string{model})));
  }
  EXPECT_EQ(judged(published_as("New"), 343).verdict, Verdict::Healthy);
  EXPECT_EQ(judged(published_as("New"), 344).verdict, Verdict::Slow);
}

TEST(FabricTable, NoMarkAppliesToOtherShapesOrCollectives) {
  for (const auto& [from, to, reason] :
       {std::tuple{"47413 on  ccw-gpu-1", "47413 on  ccw-gpu-2", "several nodes"},
        {"#   Rank  7", "#", "for 8 GPUs, not 7"},
        {"177.31", "354.62", "not those of an all-reduce"}}) {
    const Judgement judgement = judged(replace_all(published(), from, to));
    EXPECT_EQ(judgement.verdict, Verdict::Unjudged);
    EXPECT_THAT(judgement.reasons, ElementsAre(HasSubstr(reason)));
  }
}

TEST(FabricTable, OneGoodSizeDoesNotHideACollapse) {
  EXPECT_EQ(judged(replace_all(published(), "309.2", "109.2")).verdict, Verdict::Slow);
}

TEST(FabricTable, SmallSizesAreNotJudged) {
  const Judgement judgement =
      judged(published_up_to("    67108864      16777216") + "# Out of bounds values : 0 OK\n");
  EXPECT_EQ(judgement.verdict, Verdict::Unjudged);
  EXPECT_THAT(judgement.reasons, ElementsAre(HasSubstr("32 MiB, is too small")));
}

TEST(FabricTable, ATableThatStopsEarlyIsNeverHealthy) {
  const Judgement judgement = judged(published_up_to("176.72"));
  EXPECT_EQ(judgement.verdict, Verdict::Incomplete);
  EXPECT_THAT(judgement.reasons, Contains(HasSubstr("stops after 4 GiB")));
  EXPECT_THAT(judgement.run.notes, ElementsAre(HasSubstr("1 row")));
  EXPECT_EQ(judged(published_up_to("#   Rank  3")).verdict, Verdict::Incomplete);
  EXPECT_EQ(judged(published_up_to("# Out of")).verdict, Verdict::Healthy);
  EXPECT_EQ(judged(published_up_to("# Out of") + "n1: Test NCCL failure common.cu:1 'x'\n").verdict,
            Verdict::Failed);
}

TEST(FabricTable, SeveralRunsStayApart) {
  const auto runs = runs_in(published_up_to("        4096   ") + published() + published());
  ASSERT_EQ(runs.size(), 3U);
  EXPECT_TRUE(runs[0].is_cut_short);
  EXPECT_EQ(runs[1].origin, "log:29");
  EXPECT_EQ(runs[2].ranks.size(), 8U);
  EXPECT_TRUE(runs_in("epoch 1\n1 2 3\n# Rank and file\n").empty());
}

TEST(FabricTable, OurRowsAreLaidOutAsTheirs) {
  const Row row{8 * kGibibyte, 2 * kGibibyte, {}, timing_of(8 * kGibibyte, 8, 48607, 0)};
  EXPECT_THAT(published(), HasSubstr("\n" + table_row(row)));
}

TEST(FabricTable, TcpStaysLabelledWhenReadBack) {
  const fabric::Run run{.is_tcp = true,
                        .ranks = {{"a"}, {"b"}},
                        .rows = {{8, 2, timing_of(8, 2, 1, 0), timing_of(8, 2, 1, 1)}}};
  const Judgement back = judged(table_head(run, {}, 8) + table_row(run.rows[0]) + table_foot(run));
  EXPECT_THAT(subject_of(back.run), HasSubstr("2 ranks on a,b: TCP"));
  EXPECT_EQ(back.run.out_of_bounds, 1);
}

TEST(FabricSizes, AreWholeElementsWithinTheMemory) {
  EXPECT_THAT(sizes_of({.first_bytes = 1, .last_bytes = 20}, 1000), ElementsAre(0, 0, 4, 8, 16));
  EXPECT_THAT(sizes_of({.first_bytes = 8, .factor = 4}, 200), ElementsAre(8, 32, 128));
  EXPECT_THAT(sizes_of({.first_bytes = kGibibyte}, 203), ElementsAre(200));
}

}  // namespace
}  // namespace stoker::fabric
