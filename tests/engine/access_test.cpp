#include "engine/access.h"

#include <gmock/gmock.h>

#include "engine/well_formed.h"

namespace stoker {
namespace {

TEST(Access, WhatIsNotListedAsOpenIsForAdministrators) {
  EXPECT_TRUE(check_is_open(ListQueue{}));
  EXPECT_FALSE(check_is_open(DrainNodes{}));
  EXPECT_FALSE(check_is_open(StopEngine{}));
  EXPECT_FALSE(check_is_open(Launch{}));
}

TEST(Access, OnlyOthersCommandLinesAreTakenOutOfAList) {
  const auto job_of = [](uid_t uid) {
    return JobRecord{.uid = uid,
                     .request = {.name = "train", .arguments = {"key"}, .submit_line = "key"},
                     .steps = {{.submit_line = "key"}}};
  };
  Message reply = Overview{.running = {job_of(1), job_of(2)}};
  censor(reply, 1);
  const std::vector<JobRecord>& jobs = reply.as<Overview>()->running;
  EXPECT_EQ(encoded(jobs[0]), encoded(job_of(1)));
  EXPECT_THAT(encoded(jobs[1]),
              testing::AllOf(testing::HasSubstr("train"), testing::Not(testing::HasSubstr("key"))));
}

TEST(WellFormed, ValuesThatNoCommandSendsAreRefused) {
  const auto is_taken = [](JobRequest request) {
    return check_well_formed(Submit{{std::move(request)}}).has_value();
  };
  EXPECT_TRUE(is_taken({.resources = {.tasks = 2, .gpus = GpuCount{}},
                        .array = ArrayRequest{IndexSet::of({0, 5, 10, 11, 999'999})}}));
  EXPECT_FALSE(is_taken({.resources = {.cpus_per_task = 0}}));
  EXPECT_FALSE(is_taken({.resources = {.gpus = GpuCount{"", -4}}}));
  EXPECT_FALSE(is_taken({.resources = {.memory_per_node = -1}}));
  EXPECT_FALSE(is_taken({.time_limit = -1min}));
  EXPECT_FALSE(is_taken({.array = ArrayRequest{{{{1, 9, 0}}}}}));
  EXPECT_FALSE(is_taken({.array = ArrayRequest{{{{5, 9, 1}, {1, 2, 1}}}}}));
  EXPECT_FALSE(check_well_formed(Submit{.rehearse_on = Cluster{}}));
  EXPECT_TRUE(check_well_formed(UpdateJob{.job = {1, IndexSet::of({2})}}));
  EXPECT_FALSE(check_well_formed(UpdateJob{.job = {1, IndexSet{}}}));
}

}  // namespace
}  // namespace stoker
