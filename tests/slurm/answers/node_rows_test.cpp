#include "slurm/answers/node_rows.h"

#include <gmock/gmock.h>

namespace stoker::answers {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;

NodeView node_of(const std::string& state, const std::string& gres = "(null)",
                 const std::string& used = "gpu:0") {
  return read_sinfo("n1|gpu|" + state + "|0/32/0/32|1024|0|" + gres + "|" + used + "|none\n").at(0);
}

auto stock(const std::string& type, int count, int used) {
  return testing::AllOf(Field(&GpuStock::type, type), Field(&GpuStock::count, count),
                        Field(&GpuStock::used, used));
}

TEST(NodeRows, ANodeHasALineForEachPartitionAndAReasonMayHoldTheSeparator) {
  const std::vector<NodeView> nodes = read_sinfo(
      "cpu001|cpu|mixed|2/30/0/32|262144|2048|(null)|gpu:0|none\n"
      "gpu002|gpu|draining|1/0/31/32|262144|1024|gpu:a100:4|gpu:a100:3(IDX:0-2)|bad | fan\n"
      "half a|line\n"
      "gpu002|debug|draining|1/0/31/32|262144|1024|gpu:a100:4|gpu:a100:3(IDX:0-2)|bad | fan\n");
  ASSERT_THAT(nodes, ElementsAre(Field(&NodeView::name, "cpu001"), Field(&NodeView::name, "gpu002")));
  EXPECT_THAT(nodes[0].reason, IsEmpty());
  EXPECT_THAT(nodes[0].gpus, IsEmpty());
  const NodeView& node = nodes[1];
  EXPECT_THAT(node.partitions, ElementsAre("gpu", "debug"));
  EXPECT_EQ(node.state, "draining");
  EXPECT_EQ(node.reason, "bad | fan");
  EXPECT_EQ(std::tie(node.used_cpus, node.cpus), std::tuple(1, 32));
  EXPECT_EQ(std::tie(node.used_memory, node.memory), std::tuple(1024, 262144));
  EXPECT_THAT(node.gpus, ElementsAre(stock("a100", 4, 3)));
}

TEST(NodeRows, AMarkAfterTheStateIsThePower) {
  using Power = NodeView::Power;
  EXPECT_EQ(node_of("idle~").power, Power::Off);
  EXPECT_EQ(node_of("allocated#").power, Power::Starting);
  EXPECT_EQ(node_of("idle%").power, Power::Stopping);
  EXPECT_EQ(node_of("idle!").power, Power::On);
  EXPECT_EQ(node_of("drained~").state, "drained");
}

TEST(NodeRows, OnlyANodeInServiceTakesJobs) {
  for (const char* state : {"idle", "idle~", "mixed#", "mixed-", "allocated+", "completing", "planned"})
    EXPECT_TRUE(node_of(state).takes_jobs()) << state;
  for (const char* state : {"drained", "drained~", "draining", "down*", "idle*", "mixed$", "maint", "inval"})
    EXPECT_FALSE(node_of(state).takes_jobs()) << state;
}

TEST(NodeRows, GpusAreCountedByType) {
  EXPECT_THAT(node_of("mixed", "gpu:a100:2(S:0,1),nic:1,gpu:1g.10gb:7(S:0),gpu:a100:1(S:2)",
                      "gpu:a100:2(IDX:0,2),gpu:1g.10gb:0(IDX:N/A),nic:1")
                  .gpus,
              ElementsAre(stock("a100", 3, 2), stock("1g.10gb", 7, 0)));
  EXPECT_THAT(node_of("mixed", "gpu:4", "gpu:(null):2(IDX:0,3)").gpus, ElementsAre(stock("", 4, 2)));
  EXPECT_THAT(node_of("mixed", "gpu:t4:4", "gpu:1").gpus, ElementsAre(stock("t4", 4, 1)));
}

}  // namespace
}  // namespace stoker::answers
