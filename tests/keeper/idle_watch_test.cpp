#include "keeper/idle_watch.h"

#include <gmock/gmock.h>

namespace stoker {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class IdleGpus : public testing::Test {
 protected:
  // Readings every ten seconds. Returns the verdicts, each with the minute in which it came.
  Strings pass(Minutes length, const std::vector<std::optional<int>>& percents) {
    Strings verdicts;
    for (const auto end = now + length; now < end; now += 10s) {
      const auto verdict = watch.take(percents, now);
      if (!verdict) continue;
      verdicts.push_back(fmt::format("{} {}", (now - start) / 1min, verdict->ends_job ? "end" : "warn"));
      if (verdict->ends_job) break;
    }
    return verdicts;
  }

  const Steady::time_point start{1h};
  Steady::time_point now = start;
  IdleWatch watch{{.idle_warning = 10min, .idle_limit = 30min}};
};

TEST_F(IdleGpus, OneAmongBusyOnesEarnsAWarningAndThenTheEnd) {
  EXPECT_THAT(pass(60min, {90, 0}), ElementsAre("10 warn", "30 end"));
}

TEST_F(IdleGpus, WorkAnUnknownReadingOrAGapStartsTheCountAfresh) {
  EXPECT_THAT(pass(29min, {0}), ElementsAre("10 warn"));
  EXPECT_THAT(pass(1min, {1}), IsEmpty());
  EXPECT_THAT(pass(29min, {0}), ElementsAre("40 warn"));
  EXPECT_THAT(pass(61min, {std::nullopt}), IsEmpty());
  EXPECT_THAT(pass(29min, {0}), ElementsAre("130 warn"));
  now += 51min;
  EXPECT_THAT(pass(60min, {0}), ElementsAre("210 warn", "230 end"));
}

TEST_F(IdleGpus, EachSettingWorksAlone) {
  watch = IdleWatch{{}};
  EXPECT_THAT(pass(100min, {0}), IsEmpty());
  watch = IdleWatch{{.idle_warning = 10min}};
  EXPECT_THAT(pass(100min, {0}), ElementsAre("110 warn"));
  watch = IdleWatch{{.idle_limit = 20min}};
  EXPECT_THAT(pass(100min, {0}), ElementsAre("210 warn", "220 end"));
}

TEST_F(IdleGpus, AJobCannotAskToBeSampledTooSeldom) {
  const Upkeep policy{.idle_limit = 60min};
  EXPECT_EQ(interval_under({}, 0s), 0s);
  EXPECT_EQ(interval_under(policy, 0s), 10s);
  EXPECT_EQ(interval_under(policy, 24h), 10s);
  EXPECT_EQ(interval_under(policy, 1s), 1s);
}

}  // namespace
}  // namespace stoker
