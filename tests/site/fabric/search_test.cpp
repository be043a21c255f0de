#include "site/fabric/search.h"

#include <gmock/gmock.h>

#include <set>

#include "site/fabric/judgement.h"

namespace stoker::fabric {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Nodes "0", "1"... that reach 100 GB/s, unless `spoil` has its way with a test.
struct Fabric {
  int count = 8;
  bool has_inner_links = false;
  std::optional<Mark> mark;
  std::function<void(Probe&)> spoil = [](Probe&) {};
  int rounds = 0;

  Judgement judge(std::optional<double> expected = {}) {
    std::vector<SearchedNode> nodes;
    Run run;
    for (int i = 0; i < count; ++i) {
      nodes.push_back({std::to_string(i), has_inner_links, "", mark});
      run.ranks.push_back({std::to_string(i)});
    }
    run.rows.push_back({kGibibyte, 1, {}, Timing{1, 50, 100, 0}});
    return judge_run(run, expected,
                     search_nodes(nodes, 0.8, [this](const auto& groups) { return probe(groups); }));
  }

  std::vector<Probe> probe(const std::vector<Strings>& groups) {
    ++rounds;
    std::set<std::string> busy;
    std::vector<Probe> probes;
    for (const Strings& group : groups) {
      for (const std::string& node : group)
        EXPECT_TRUE(busy.insert(node).second) << node << " is in two tests";
      spoil(probes.emplace_back(Probe{group, 100}));
    }
    return probes;
  }
};

std::function<void(Probe&)> slow(std::set<std::string> nodes) {
  return [=](Probe& probe) {
    if (std::ranges::any_of(probe.nodes, [&](const auto& node) { return nodes.contains(node); }))
      probe.bus_bandwidth = 60;
  };
}

std::set<std::string> blamed(const Judgement& judgement) {
  std::set<std::string> names;
  for (const Culprit& culprit : judgement.search.culprits) names.insert(culprit.node);
  return names;
}

TEST(FabricSearch, FindsAnySlowNodesUpToHalfOfAnyNumber) {
  for (int count = 3; count <= 9; ++count) {
    for (unsigned choice = 0; choice < 1U << count; ++choice) {
      std::set<std::string> planted;
      for (int i = 0; i < count; ++i) {
        if ((choice >> i & 1) != 0) planted.insert(std::to_string(i));
      }
      if (2 * std::ssize(planted) > count) continue;
      const Judgement judgement = Fabric{.count = count, .spoil = slow(planted)}.judge();
      ASSERT_EQ(blamed(judgement), planted) << count << " nodes";
      ASSERT_EQ(judgement.verdict, planted.empty() ? Verdict::Unjudged : Verdict::Slow);
    }
  }
}

TEST(FabricSearch, RoundsDoNotGrowWithTheCluster) {
  Fabric fabric{.count = 201, .spoil = slow({"77"})};
  EXPECT_THAT(blamed(fabric.judge()), ElementsAre("77"));
  EXPECT_LE(fabric.rounds, 8);
}

TEST(FabricSearch, NobodyIsBlamedForABadMoment) {
  Fabric fabric;
  fabric.spoil = [&](Probe& probe) {
    if (fabric.rounds <= 4) slow({"2"})(probe);
  };
  const Judgement judgement = fabric.judge(100);
  EXPECT_EQ(fabric.rounds, 5);
  EXPECT_EQ(judgement.verdict, Verdict::Healthy);
}

TEST(FabricSearch, OneWrongSumIsAFaultEvenIfItDoesNotRecur) {
  Fabric fabric;
  fabric.spoil = [&](Probe& probe) { probe.wrong = fabric.rounds == 1 && probe.nodes[0] == "0" ? 1 : 0; };
  EXPECT_EQ(fabric.judge(100).verdict, Verdict::WrongSums);
}

TEST(FabricSearch, ABadLinkBlamesNeitherEnd) {
  const Judgement judgement = Fabric{.spoil = [](Probe& probe) {
                                if (probe.nodes == Strings{"2", "3"}) probe.bus_bandwidth = 10;
                              }}.judge();
  EXPECT_THAT(blamed(judgement), IsEmpty());
  EXPECT_THAT(judgement.search.bad_links, ElementsAre(Strings{"2", "3"}));
  EXPECT_EQ(judgement.verdict, Verdict::Slow);
}

TEST(FabricSearch, WhenAllAreSlowOnlyAMarkShowsIt) {
  const auto all = [](Probe& probe) { probe.bus_bandwidth = 60; };
  EXPECT_EQ(Fabric{.spoil = all}.judge().verdict, Verdict::Unjudged);
  EXPECT_THAT(Fabric{.spoil = all}.judge(200).reasons, Contains(HasSubstr("Suspect what they share")));
  const Judgement marked =
      Fabric{.has_inner_links = true, .mark = Mark{100, "the mark"}, .spoil = all}.judge();
  EXPECT_EQ(marked.verdict, Verdict::Slow);
  EXPECT_THAT(marked.reasons, Contains(HasSubstr("Every node is at fault")));
}

TEST(FabricSearch, OfTwoNodesOnlyOneThatIsBadAloneIsNamed) {
  EXPECT_THAT(blamed(Fabric{.count = 2, .spoil = slow({"1"})}.judge()), IsEmpty());
  EXPECT_THAT(blamed(Fabric{.count = 2, .has_inner_links = true, .spoil = slow({"1"})}.judge()),
              ElementsAre("1"));
}

TEST(FabricSearch, WhenNoPairWorksNobodyIsBlamed) {
  const Judgement judgement = Fabric{.spoil = [](Probe& probe) { probe.bus_bandwidth.reset(); }}.judge();
  EXPECT_THAT(blamed(judgement), IsEmpty());
  EXPECT_EQ(judgement.verdict, Verdict::Failed);
}

}  // namespace
}  // namespace stoker::fabric
