#include "sched/step_scheduler.h"

#include "support/queue_rig.h"

namespace stoker {
namespace {

using testing::HasSubstr;

class Steps : public testing::Test {
 protected:
  Result<std::optional<StepLayout>> place(std::string_view flags) {
    const Options options = must(try_options(kSrun, flags));
    return scheduler.place({"", options.request.resources, options.distribution, options.exact,
                            options.overlap, options.without_gpus, options.first_node});
  }

  // "0: ranks 0,1 cpus 4 gpus 0,1; 1: ...", or "waits".
  std::string layout(std::string_view flags, bool occupies = false) {
    const auto placed = must(place(flags));
    if (!placed) return "waits";
    if (occupies) scheduler.occupy(*placed);
    Strings shares;
    for (const StepShare& share : *placed)
      shares.push_back(fmt::format("{}: ranks {} cpus {} gpus {}", share.node, join(share.ranks, ","),
                                   share.cpus.size(), join(share.gpus, ",")));
    return join(shares, "; ");
  }

  QueueRig rig;
  StepScheduler scheduler{rig.record(rig.submit("-N2 --ntasks-per-node=4 --gres=gpu:2 --mem=4G"))};
};

TEST_F(Steps, DealRanksAsSlurmDoes) {
  EXPECT_EQ(layout("-n3"), "0: ranks 0,1 cpus 4 gpus 0,1; 1: ranks 2 cpus 4 gpus 0,1");
  EXPECT_EQ(layout("-n4 -m cyclic --gres=none"), "0: ranks 0,2 cpus 4 gpus ; 1: ranks 1,3 cpus 4 gpus ");
  EXPECT_EQ(layout("-n6 -m plane=2 --gres=none"), "0: ranks 0,1,4,5 cpus 4 gpus ; 1: ranks 2,3 cpus 4 gpus ");
  EXPECT_EQ(layout("-n5 -m block,Pack --gres=none"),
            "0: ranks 0,1,2,3 cpus 4 gpus ; 1: ranks 4 cpus 4 gpus ");
  EXPECT_EQ(layout("-m arbitrary -w gpu002,gpu001,gpu002 --gres=none"),
            "0: ranks 1 cpus 4 gpus ; 1: ranks 0,2 cpus 4 gpus ");
  EXPECT_EQ(layout("-N1 -n1 -r1 -c2 --gpus=1"), "1: ranks 0 cpus 2 gpus 0");
}

TEST_F(Steps, ShareCpusAndGpusWithoutOverlap) {
  EXPECT_EQ(layout("-N1 -n1 --exact --gpus=1", true), "0: ranks 0 cpus 1 gpus 0");
  EXPECT_EQ(layout("-N1 -n1 --exact --gpus=1", true), "0: ranks 0 cpus 1 gpus 1");
  EXPECT_EQ(layout("-N1 -n1 --exact --gpus=1", true), "1: ranks 0 cpus 1 gpus 0");
  EXPECT_EQ(layout("-N1 -n1 --exact"), "waits");      // for all of a node's GPUs
  EXPECT_EQ(layout("-N1 -n1 --gres=none"), "waits");  // for all of its CPUs
  EXPECT_EQ(layout("-N1 -n1 --overlap"), "0: ranks 0 cpus 4 gpus 0,1");
}

TEST_F(Steps, WaitForMemoryAndGetItBack) {
  const StepLayout first = *must(place("-N2 --exact --gres=none --mem=3G"));
  scheduler.occupy(first);
  EXPECT_EQ(layout("-N1 --exact --gres=none --mem=2G"), "waits");
  scheduler.release(first);
  EXPECT_EQ(layout("-N1 --gres=none --mem=4G"), "0: ranks 0 cpus 4 gpus ");
}

TEST_F(Steps, ThatCouldNeverFitAreRefused) {
  EXPECT_THAT(complaint(place("-n9")), HasSubstr("More processors requested than permitted"));
  EXPECT_THAT(complaint(place("-N3")), HasSubstr("Only allocated 2 nodes asked for 3"));
  EXPECT_THAT(complaint(place("--gres=gpu:3")), HasSubstr("Invalid generic resource"));
  EXPECT_THAT(complaint(place("--mem=5G")), HasSubstr("Memory required by task is not available"));
  EXPECT_THAT(complaint(place("-w cpu001")), HasSubstr("The job has gpu[001-002], not cpu001"));
  EXPECT_THAT(complaint(place("-O -n 100000")), HasSubstr("at most 65536 tasks"));
}

}  // namespace
}  // namespace stoker
