// Unless a test says otherwise, the figures are those that Slurm 22.05 gives.
#include "slurm/billing.h"

#include "slurm/output/job_facts.h"
#include "slurm/output/tres.h"
#include "support/queue_rig.h"

namespace stoker {
namespace {

using testing::HasSubstr;

constexpr std::string_view kWeights = "CPU=1.5,Mem=0.25G,GRES/gpu=10,gres/gpu:A100=3,Node=7,license/foo=100";

Cluster weighted(std::string_view weights, std::string_view flags = "") {
  return cluster_of(fmt::format(
      "PriorityFlags={}\nLicenses=foo:10\nDefMemPerCPU=1024\n"
      "NodeName=n[1-2] CPUs=32 RealMemory=262144 Gres=gpu:a100:4,nvme:100\nPartitionName=plain Nodes=ALL\n"
      "PartitionName=DEFAULT TRESBillingWeights=\"{}\"\nPartitionName=w Nodes=ALL Default=YES\n",
      flags, weights));
}

std::optional<std::int64_t> billed(const Cluster& cluster, std::string_view flags) {
  QueueRig rig{cluster};
  return rig.record(rig.submit(flags)).billing;
}

TEST(Billing, AddsTheWeightedResourcesAndRoundsDown) {
  EXPECT_EQ(billed(weighted(kWeights), "-N2 -c3 --mem=10G --gpus-per-node=a100:2"), 80);
  EXPECT_EQ(billed(weighted(kWeights), "-c1 --mem=1G"), 8);
  EXPECT_EQ(billed(weighted("mem=0.001"), "--mem=4000"), 4);
  EXPECT_EQ(billed(weighted("mem=1024t"), "--mem=3G"), 3);
  EXPECT_EQ(billed(weighted("cpu=1,cpu=5"), "-c3"), 15);
  EXPECT_EQ(billed(weighted("gres/gpu=2.9"), ""), 0);
  EXPECT_EQ(billed(weighted(""), "-c3"), std::nullopt);
}

TEST(Billing, MaxTresTakesTheDearestAndAddsLicences) {
  const Cluster cluster = weighted(kWeights, "NO_FAIR_TREE,max_tres");
  EXPECT_EQ(billed(cluster, "-c3 --mem=10G --gpus=1"), 10);
  EXPECT_EQ(billed(cluster, "--mem=200G --gpus=1"), 50);
  EXPECT_EQ(billed(cluster, "-L foo:2"), 207);
}

TEST(Billing, FollowsTheManualWhereTheLabCannotTell) {
  EXPECT_EQ(billed(weighted(kWeights, "MAX_TRES_GRES"), "--mem=200G --gpus=1"), 50 + 10 + 3);
  EXPECT_EQ(billed(weighted("gres/nvme=0.5"), "-N2 --gres=nvme:10"), 10);
  EXPECT_EQ(billed(weighted("cpu=2,node=-1"), "-c3"), 5);
  EXPECT_EQ(billed(weighted("cpu=2,billing=7"), "-c3"), 6);
}

TEST(Billing, FollowsTheJobFromRequestToAllocationAndBack) {
  QueueRig rig{weighted(kWeights)};
  const JobId id = rig.submit("--hold -p plain -c3 --mem=10G --gpus=1");
  const auto shown = [&] { return format_tres(output::job_totals(rig.record(id)), output::Billing::Shown); };
  EXPECT_THAT(shown(), HasSubstr("billing=3,"));
  must(rig.update("1", {"Partition=w"}));  // Slurm keeps the old figure until the job starts
  EXPECT_THAT(shown(), HasSubstr("billing=24,"));
  must(rig.control(JobAction::Release, "1"));
  EXPECT_THAT(shown(), HasSubstr("billing=27,"));

  rig.end(id);
  must(rig.control(JobAction::Requeue, "1"));
  EXPECT_EQ(rig.record(id).billing, std::nullopt);
  EXPECT_EQ(rig.earlier_runs.at(0).billing, 27);
}

TEST(Billing, RefusesWhatIsNoWeight) {
  const auto refusal = [](const char* value) {
    return complaint(read_billing_weights({"TRESBillingWeights", value, "slurm.conf:3"}));
  };
  EXPECT_THAT(refusal("gpu=8"),
              HasSubstr("slurm.conf:3: TRESBillingWeights=gpu=8: \"gpu\" is not a resource"));
  for (const char* value : {"cpu", "cpu=x", "cpu=inf", "cpu=G"})
    EXPECT_THAT(refusal(value), HasSubstr("not a number"));
}

}  // namespace
}  // namespace stoker
