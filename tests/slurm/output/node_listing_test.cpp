#include "slurm/output/node_listing.h"

#include "slurm/output/scene.h"

namespace stoker::output {
namespace {

std::string rows(const ClusterStatus& status, const char* format, NodeQuery query = {}) {
  query.format = Format{format};
  return must(list_nodes(status, query, scene_style(false))).text;
}

NodeQuery in_states(std::string_view states) { return {.states = must(NodeStateFilter::parse(states))}; }

// amd001 is drained, cpu001 full, gpu001 draining and gpu002 idle.
ClusterStatus troubled_cluster() {
  ClusterStatus status = scene_cluster();
  status.nodes = {{0, 0, {}, "bad fan", 0, at(10)}, {32, 1024}, {4, 1024, {}, "x", 0, at(11)}, {}};
  return status;
}

TEST(Sinfo, PrintsWhatSlurmPrinted) {
  const Style style = scene_style();
  EXPECT_EQ(must(list_nodes(scene_cluster(), {}, style)).text, recorded("sinfo"));
  EXPECT_EQ(
      style.time_stamp() + must(list_nodes(scene_cluster(), {.by_node = true, .is_long = true}, style)).text,
      recorded("sinfo-N-l"));
  const Format gres{
      "NodeList:|,Partition:|,StateLong:|,CPUsState:|,Memory:|,AllocMem:|,Gres:|,GresUsed:|,Features:", true};
  EXPECT_EQ(must(list_nodes(scene_cluster(), {.by_node = true, .format = gres}, style)).text,
            recorded("sinfo-gres"));
}

TEST(Sinfo, GroupsNodesByTheFieldsShownAndCountsEachOnce) {
  EXPECT_EQ(rows(scene_cluster(), "%N %D %C"), "amd001,cpu001,gpu[001-002] 4 45/83/0/128\n");
  EXPECT_EQ(rows(scene_cluster(), "%G %N"), "gpu:a100:4 gpu[001-002]\ngpu:mi250x:8 amd001\n(null) cpu001\n");
  EXPECT_EQ(rows(scene_cluster(), "%P"), "gpu*\ndebug\namd\ncpu\n");
}

TEST(Sinfo, MarksUnequalSizesUnlessExact) {
  ClusterStatus status = scene_cluster();
  status.cluster.nodes[3].memory = 1000;
  EXPECT_EQ(rows(status, "%m %N", {.partitions = {"gpu"}}), "1000+ gpu[001-002]\n");
  EXPECT_EQ(rows(status, "%m %N", {.partitions = {"gpu"}, .exact = true, .order = "m"}),
            "1000 gpu002\n262144 gpu001\n");
}

TEST(Sinfo, NamesAndCountsNodesOutOfService) {
  EXPECT_EQ(rows(troubled_cluster(), "%N %T %t %C %F"),
            "gpu001 draining drng 4/0/28/32 1/0/0/1\ngpu002 idle idle 0/32/0/32 0/1/0/1\n"
            "amd001 drained drain 0/0/32/32 0/0/1/1\ncpu001 allocated alloc 32/0/0/32 1/0/0/1\n");
  NodeQuery reasons = in_states("down,drain");
  reasons.reasons = true;
  EXPECT_EQ(must(list_nodes(troubled_cluster(), reasons, scene_style())).text,
            "REASON               USER      TIMESTAMP           NODELIST\n"
            "x                    root      2026-12-25T09:22:11 gpu001\n"
            "bad fan              root      2026-12-25T09:22:10 amd001\n");
}

TEST(Sinfo, FiltersByStateAndKeepsEmptyPartitions) {
  EXPECT_EQ(rows(troubled_cluster(), "%N", in_states("IDLE")), "amd001,gpu002\n");
  EXPECT_EQ(rows(troubled_cluster(), "%N", in_states("idle&~drain")), "gpu002\n");
  EXPECT_EQ(rows(troubled_cluster(), "%P %D %t", in_states("drained")),
            "gpu* 0 n/a\ndebug 0 n/a\namd 1 drain\ncpu 0 n/a\n");
  EXPECT_THAT(complaint(NodeStateFilter::parse("busy")), testing::HasSubstr("Bad state string: \"busy\""));
}

TEST(Sinfo, WidensThePartitionColumnAndHidesHiddenPartitions) {
  ClusterStatus status = scene_cluster();
  status.cluster.partitions[0].name = "a-long-partition";
  for (std::size_t i = 1; i < 4; ++i) status.cluster.partitions[i].hidden = true;
  EXPECT_EQ(must(list_nodes(status, {.summary = true}, scene_style())).text,
            "PARTITION         AVAIL  TIMELIMIT   NODES(A/I/O/T) NODELIST\n"
            "a-long-partition*    up 3-00:00:00          2/0/0/2 gpu[001-002]\n");
  EXPECT_EQ(rows(status, "%R", {.with_hidden = true}), "a-long-partition\ndebug\namd\ncpu\n");
}

}  // namespace
}  // namespace stoker::output
