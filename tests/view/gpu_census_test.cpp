#include "view/gpu_census.h"

#include <gmock/gmock.h>

namespace stoker {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;
using testing::Optional;
using testing::SizeIs;

constexpr Time kStart{Seconds{1'800'000'000}};

struct Hall {
  Overview overview{
      .nodes = {{.name = "a1", .partitions = {"gpu", "debug"}, .state = "mixed", .gpus = {{"a100", 4}}},
                {.name = "a2", .partitions = {"gpu"}, .state = "mixed", .gpus = {{"a100", 4}}},
                {.name = "a3", .partitions = {"gpu"}, .state = "draining", .gpus = {{"a100", 4}}},
                {.name = "m1", .partitions = {"mix"}, .state = "idle", .gpus = {{"t4", 2}, {"v100", 1}}},
                {.name = "c1", .partitions = {"cpu"}, .state = "idle"}}};

  JobRecord& hold(const std::string& node, int count, std::optional<Minutes> limit) {
    GpuStock& stock = std::ranges::find(overview.nodes, node, &NodeView::name)->gpus.front();
    stock.used += count;
    JobRecord& job = overview.running.emplace_back();
    job.id = static_cast<JobId>(overview.running.size());
    job.state = JobState::Running;
    job.started = kStart;
    job.request.time_limit = limit;
    job.allocation = {{.node = node, .gpus = std::vector(count, HeldGpu{.gpu = {.type = stock.type}})}};
    return job;
  }
  std::optional<Vacancy> vacancy(int wanted) const {
    return first_vacancy(take_census(overview, {}), "a100", wanted);
  }
};

auto comes(std::optional<Time> at, const Strings& nodes) { return Optional(FieldsAre(at, nodes)); }

TEST(GpuCensus, ANodeInTwoPartitionsCountsOnceAndOneOutOfServiceHasNoneFree) {
  Hall hall;
  hall.hold("a1", 3, 60min);
  hall.hold("a3", 1, 60min);
  const GpuCensus census = take_census(hall.overview, {{{1, "a1"}, 2}});
  EXPECT_THAT(census.nodes, SizeIs(4));
  // In all, used, free, idle, measured.
  EXPECT_THAT(census.by_type.at("a100"), FieldsAre(12, 4, 5, 2, 3));
  EXPECT_THAT(census.by_partition.at({"gpu", "a100"}), FieldsAre(12, 4, 5, 2, 3));
  EXPECT_THAT(census.by_partition.at({"debug", "a100"}), FieldsAre(4, 3, 1, 2, 3));
  EXPECT_THAT(census.by_type.at("v100"), FieldsAre(1, 0, 1, 0, 0));
}

TEST(GpuCensus, ATypeOrAPartitionLeavesTheRestOut) {
  Hall hall;
  hall.hold("a2", 1, 60min);
  hall.hold("m1", 1, 60min);
  const GpuCensus of_type = take_census(hall.overview, {}, "V100");
  EXPECT_THAT(of_type.by_type, ElementsAre(testing::Key("v100")));
  EXPECT_THAT(of_type.holdings, IsEmpty());
  const GpuCensus of_partition = take_census(hall.overview, {}, "", "debug");
  EXPECT_THAT(of_partition.by_partition, SizeIs(1));
  EXPECT_THAT(of_partition.by_type.at("a100"), FieldsAre(4, 0, 4, 0, 0));
}

TEST(GpuCensus, IdlenessThatWasNotMeasuredIsUnknown) {
  Hall hall;
  hall.hold("a1", 3, 60min);
  const GpuCensus census = take_census(hall.overview, {});
  EXPECT_EQ(census.holdings.at(0).idle, std::nullopt);
  EXPECT_EQ(census.by_type.at("a100").idle_if_known(), std::nullopt);
  EXPECT_EQ(census.by_type.at("t4").idle_if_known(), 0);

  hall.hold("a2", 1, 60min);
  EXPECT_EQ(take_census(hall.overview, {{{2, "a2"}, 0}}).by_type.at("a100").idle_if_known(), std::nullopt);
  EXPECT_EQ(take_census(hall.overview, {{{2, "a2"}, 1}}).by_type.at("a100").idle_if_known(), 1);
}

TEST(GpuCensus, ARehearsalHoldsNothingAndAnUntypedGpuIsTheNodes) {
  Hall hall;
  hall.hold("a1", 1, 60min).rehearsal = 1;
  hall.hold("a2", 1, 60min).allocation[0].gpus[0].gpu.type = "";
  const GpuCensus census = take_census(hall.overview, {});
  ASSERT_THAT(census.holdings, SizeIs(1));
  EXPECT_EQ(census.holdings[0].node, "a2");
  EXPECT_EQ(census.holdings[0].type, "a100");
}

TEST(GpuVacancy, IsOnOneNodeWhereANodeHasSoMany) {
  Hall hall;
  hall.hold("a1", 3, 90min);
  hall.hold("a2", 1, 30min).suspended_for = 5min;
  hall.hold("a2", 1, 10min);
  hall.hold("a3", 4, 1min);
  EXPECT_THAT(hall.vacancy(2), comes(std::nullopt, {"a2"}));
  EXPECT_THAT(hall.vacancy(3), comes(kStart + 10min, {"a2"}));
  EXPECT_THAT(hall.vacancy(4), comes(kStart + 35min, {"a2"}));
  EXPECT_THAT(hall.vacancy(5), comes(kStart + 35min, {"a2", "a1"}));
  EXPECT_THAT(hall.vacancy(8), comes(kStart + 90min, {"a1", "a2"}));
  EXPECT_FALSE(hall.vacancy(9));
}

TEST(GpuVacancy, NeverComesFromAJobWithoutALimit) {
  Hall hall;
  hall.hold("a1", 1, std::nullopt);
  hall.hold("a2", 1, kUnlimitedTime);
  EXPECT_FALSE(hall.vacancy(4));
  EXPECT_THAT(hall.vacancy(6), comes(std::nullopt, {"a1", "a2"}));
}

}  // namespace
}  // namespace stoker
