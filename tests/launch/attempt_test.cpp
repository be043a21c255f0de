#include "launch/attempt.h"

#include <gmock/gmock.h>

#include <csignal>

namespace stoker {
namespace {

using Kind = LaunchMessage::Kind;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class LaunchAttempt : public testing::Test {
 protected:
  void start() {
    attempt_.hear({.kind = Kind::Ready, .node = 0, .number = 5000, .text = "n1"});
    EXPECT_THAT(attempt_.take_orders(), IsEmpty());
    attempt_.hear({.kind = Kind::Ready, .node = 1, .text = "n2"});
    EXPECT_THAT(attempt_.take_orders(), ElementsAre(LaunchMessage{Kind::Start, 0, 5000, {}, "n1"}));
  }

  LaunchPlan plan_{{.command = {"train"}, .max_restarts = 1}, "12", {{"n1", 2, 2}, {"n2", 2, 2}}};
  Attempt attempt_{plan_, {}};
};

TEST_F(LaunchAttempt, OnlyTheFirstFailureCountsAndEarnsARestart) {
  start();
  attempt_.hear({Kind::Failed, 1, 1, {7}});
  attempt_.hear({Kind::Failed, 0, 0, {0, SIGTERM}});
  EXPECT_THAT(attempt_.take_orders(), ElementsAre(LaunchMessage{Kind::End, 1, 0, {7}}));
  EXPECT_EQ(attempt_.failure()->message, "rank 3 on n2 exited with status 7");
  EXPECT_EQ(attempt_.failure()->exit_code, 7);
  EXPECT_TRUE(attempt_.deserves_restart());
  plan_.restarts = 1;
  EXPECT_FALSE(attempt_.deserves_restart());
}

TEST_F(LaunchAttempt, NoRankStartsAfterARequestToStop) {
  attempt_.hear({.kind = Kind::Ready, .node = 0});
  attempt_.catch_signal(SIGTERM);
  attempt_.hear({.kind = Kind::Ready, .node = 1});
  EXPECT_THAT(attempt_.take_orders(), ElementsAre(LaunchMessage{Kind::End, -1}));
  EXPECT_EQ(attempt_.failure()->exit_code, 143);
}

TEST_F(LaunchAttempt, AWarningBeforeTheStartIsNotKeptForRanksThatHaveNoHandlerYet) {
  attempt_.catch_signal(SIGUSR1);
  EXPECT_THAT(attempt_.take_remarks(), ElementsAre(HasSubstr("no rank is running yet")));
  start();
}

TEST_F(LaunchAttempt, AStepThatEndsWithoutItsAgentsWordIsAFailureEvenIfSrunSucceeds) {
  start();
  attempt_.hear({.kind = Kind::Done, .node = 0});
  attempt_.step_ended(std::vector{0, 1}, {});
  EXPECT_THAT(attempt_.failure()->message, HasSubstr("the step on n2 ended before its ranks did"));
  EXPECT_EQ(attempt_.failure()->exit_code, 1);
  EXPECT_FALSE(attempt_.deserves_restart());
}

TEST(LaunchProtocol, MessagesAreFoundAmongOutputHoweverItIsCut) {
  const LaunchMessage message{Kind::Failed, 3, 1, {0, 9}, "two words"};
  std::string pending;
  std::string output;
  std::vector<LaunchMessage> messages;
  for (const char c : "one\n50%\r" + encode_message(message) + "two\nunfinished") {
    std::string lines = take_lines(pending += c);
    for (const LaunchMessage& one : extract_messages(lines)) messages.push_back(one);
    output += lines;
  }
  EXPECT_THAT(messages, ElementsAre(message));
  EXPECT_EQ(output, "one\n50%\rtwo\n");
  EXPECT_EQ(pending, "unfinished");
}

TEST(LaunchProtocol, OutputWithoutLinesIsNotHoarded) {
  std::string pending(1'000'000, 'x');
  EXPECT_GT(take_lines(pending).size(), 900'000);
}

}  // namespace
}  // namespace stoker
