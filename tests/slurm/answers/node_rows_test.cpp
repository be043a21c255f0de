#include "slurm/answers/node_rows.h"

#include <gmock/gmock.h>

namespace stoker::answers {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;

NodeView node_of(const std::string& state, const std::string& gres = "(null)",
                 const std::string& used = "gpu:0") {
  return read_sinfo("n1|gpu|" + state + "|0/32/0/32|1024|0|" + gres + "|" + used + "|none\n").at(0);
}

TEST(NodeRows, ANodeHasALineForEachPartitionAndAReasonMayHoldTheSeparator) {
  const std::vector<NodeView> nodes = read_sinfo(
      "cpu001|cpu|mixed|2/30/0/32|262144|2048|(null)|gpu:0|none\n"
      "gpu002|gpu|draining|1/0/31/32|262144|1024|gpu:a100:4|gpu:a100:3(IDX:0-2)|bad | fan\n"
      "half a|line\n"
      "gpu002|debug|draining|1/0/31/32|262144|1024|gpu:a100:4|gpu:a100:3(IDX:0-2)|bad | fan\n");
  const auto on = NodeView::Power::On;
  EXPECT_THAT(
      nodes,
      ElementsAre(FieldsAre("cpu001", ElementsAre("cpu"), "mixed", on, "", 32, 2, 262144, 2048, IsEmpty()),
                  FieldsAre("gpu002", ElementsAre("gpu", "debug"), "draining", on, "bad | fan", 32, 1, 262144,
                            1024, ElementsAre(FieldsAre("a100", 4, 3, false)))));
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
              ElementsAre(FieldsAre("a100", 3, 2, false), FieldsAre("1g.10gb", 7, 0, false)));
  EXPECT_THAT(node_of("mixed", "gpu:4", "gpu:(null):2(IDX:0,3)").gpus,
              ElementsAre(FieldsAre("", 4, 2, false)));
  EXPECT_THAT(node_of("mixed", "gpu:t4:4", "gpu:1").gpus, ElementsAre(FieldsAre("t4", 4, 1, false)));
}

}  // namespace
}  // namespace stoker::answers
