#include "meter/newborns.h"

#include <gmock/gmock.h>

namespace stoker {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Optional;

constexpr PidCounter kThen{.last = 500, .forks = 9000, .tasks = 300, .limit = 32768};

TEST(Newborns, LieBetweenTheLastIds) {
  EXPECT_THAT(ids_between(kThen, kThen), Optional(IsEmpty()));
  EXPECT_THAT(ids_between(kThen, {503, 9003, 300, 32768}), Optional(ElementsAre(501, 502, 503)));
}

TEST(Newborns, AreFollowedPastTheHighestId) {
  EXPECT_THAT(ids_between({32766, 9000, 300, 32768}, {2, 9003, 300, 32768}),
              Optional(ElementsAre(32767, 1, 2)));
}

TEST(Newborns, AreUnknownIfTheIdsMayHaveGoneRound) {
  EXPECT_EQ(ids_between(kThen, {503, 9003 + 32768, 300, 32768}), std::nullopt);
  // Few ids are free, so few forks use them up.
  EXPECT_EQ(ids_between({500, 9000, 32000, 32768}, {503, 9800, 32000, 32768}), std::nullopt);
  EXPECT_EQ(ids_between(kThen, {503, 9003, 300, 65536}), std::nullopt);
}

TEST(Newborns, AreNotAskedForOneByOneWhenThereAreMany) {
  EXPECT_EQ(ids_between({500, 9000, 300, 1 << 22}, {100'500, 109'000, 300, 1 << 22}), std::nullopt);
}

}  // namespace
}  // namespace stoker
