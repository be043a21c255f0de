#include "site/azure/standing.h"

#include "support/results.h"

namespace stoker::azure {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

enum class Machine { None, Running, Stopped };

// For a node that has had this state and reason for so long.
Repair repair(std::string_view state, std::string_view reason, Machine machine, Seconds age = 0s) {
  NodeStanding node{"n", must(parse_nodes(fmt::format("n|{}|1000|{}\n", state, reason))).front()};
  if (machine != Machine::None) node.holdings.push_back({.kind = &kMachine, .name = "n"});
  node.is_stopped = machine == Machine::Stopped;
  return repair_for(node, Time{1000s + age}, 5min);
}

TEST(Repair, FollowsSlurmUpAndDown) {
  EXPECT_EQ(repair("idle+cloud+powered_down", "none", Machine::None), Repair::None);
  EXPECT_EQ(repair("allocated+cloud+not_responding+powering_up", "none", Machine::None), Repair::Start);
  EXPECT_EQ(repair("allocated+cloud+not_responding+powering_up", "none", Machine::Running), Repair::Start);
  EXPECT_EQ(repair("mixed+cloud", "none", Machine::Running), Repair::None);
  EXPECT_EQ(repair("idle+cloud+powering_down", "none", Machine::Running), Repair::Delete);
  EXPECT_EQ(repair("idle+cloud+powered_down", "none", Machine::Stopped), Repair::Delete);
}

TEST(Repair, MournsAMachineThatIsGoneButNotOneThatIsOnlySilent) {
  EXPECT_EQ(repair("allocated+cloud", "none", Machine::None), Repair::Mourn);
  EXPECT_EQ(repair("allocated+cloud+not_responding", "none", Machine::Stopped), Repair::Mourn);
  EXPECT_EQ(repair("down+cloud+not_responding", "Not responding", Machine::None), Repair::Mourn);
  EXPECT_EQ(repair("allocated+cloud+not_responding", "none", Machine::Running), Repair::None);
}

TEST(Repair, TriesAFailedNodeAgainLaterOnceNothingBills) {
  for (const std::string_view reason : {"stoker: no capacity", "ResumeTimeout reached"}) {
    EXPECT_EQ(repair("down+cloud+powered_down", reason, Machine::Running, 5min), Repair::Delete);
    EXPECT_EQ(repair("down+cloud+powered_down", reason, Machine::None, 299s), Repair::None);
    EXPECT_EQ(repair("down+cloud+powered_down", reason, Machine::None, 5min), Repair::Forgive);
  }
}

TEST(Repair, LeavesWhatAnAdministratorSetDown) {
  EXPECT_EQ(repair("down+cloud", "looking | into it", Machine::Running, 24h), Repair::None);
  EXPECT_EQ(repair("down+cloud+powered_down", "too dear", Machine::None, 24h), Repair::None);
}

TEST(Standings, HoldNeitherTheHeadsNorNodesThatWereAddedByHand) {
  const Blueprint blueprint{.name = "lab", .pools = {{.name = "gpu", .max_nodes = 10}}};
  const auto nodes = must(parse_nodes("lab-gpu-10|idle||none\nlab-gpu-2|idle||none\nown|idle||none\n"));
  const std::vector<Holding> machinery{{&kMachine, "lab-scheduler"}, {&kDisk, "lab-old-1-disk"}};
  const auto named = [](const char* name) { return Field(&NodeStanding::name, name); };
  EXPECT_THAT(standings_of(nodes, machinery, blueprint),
              ElementsAre(named("lab-gpu-2"), named("lab-gpu-10"), named("lab-old-1")));
}

TEST(Standings, AreNotDrawnFromAnAnswerWithoutNodes) {
  EXPECT_THAT(complaint(parse_nodes("")), HasSubstr("no nodes"));
  EXPECT_THAT(complaint(parse_nodes("sinfo: error\n")), HasSubstr("cannot read"));
}

TEST(PastHours, CountFromTheFirstStartAndPassOverTornLines) {
  EXPECT_EQ(past_hours("0 up a\n1800 up a\n3600 down a\n3600 down a\n3600 up b\n72"), 1);
}

TEST(Duds, BarANodeForLongerAndLongerUntilAPardon) {
  std::string log = "1 dud a\n2 dud b\n3 dud a\n";
  EXPECT_EQ(barred_until(log, "a"), std::nullopt);
  EXPECT_EQ(barred_until(log += "4 dud a\n", "a"), Time{4s + 1h});
  EXPECT_EQ(barred_until(log + "17000000001700000000 dud a\n", "a"), Time{4s + 1h});
  EXPECT_EQ(barred_until(log += "5 up a\n5 dud a\n6 pardon b\n", "a"), Time{5s + 2h});
  EXPECT_EQ(barred_until(log + "7 pardon *\n", "a"), std::nullopt);
}

}  // namespace
}  // namespace stoker::azure
