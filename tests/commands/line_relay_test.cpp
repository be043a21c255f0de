#include "commands/line_relay.h"

#include <gtest/gtest.h>

namespace stoker {
namespace {

TEST(LineRelayTest, HoldsBackHalfALine) {
  LineRelay relay{"3: ", false};
  EXPECT_EQ(relay.pass("one\ntw"), "3: one\n");
  EXPECT_EQ(relay.pass("o\nthree"), "3: two\n");
  EXPECT_EQ(relay.finish(), "3: three\n");
  EXPECT_EQ(relay.finish(), "");
}

TEST(LineRelayTest, UnbufferedLabelsEachLineOnce) {
  LineRelay relay{"3: ", true};
  EXPECT_EQ(relay.pass("on"), "3: on");
  EXPECT_EQ(relay.pass("e\ntwo"), "e\n3: two");
}

TEST(LineRelayTest, DoesNotHoardALineWithoutEnd) {
  LineRelay relay{"", false};
  EXPECT_EQ(relay.pass(std::string(70'000, 'x')).size(), 70'000U);
}

}  // namespace
}  // namespace stoker
