#include "site/azure/roster.h"
#include "support/results.h"

namespace stoker::azure {
namespace {

using testing::AllOf;
using testing::HasSubstr;

Result<Blueprint> read_text(const std::string& text) {
  return read_blueprint("/lab/stoker.conf", [&](const std::string&) -> Result<std::string> { return text; });
}

Result<Blueprint> with(const std::string& lines) {
  return read_text(
      "CloudName=lab\nAzureSubscription=11111111-2222-3333-4444-555555555555\nAzureRegion=westus3\n"
      "CloudUser=ada Key=ada.pub\nCloudPartition=gpu Size=ND96isr_MI300X_v5 MaxNodes=2\n" +
      lines);
}

TEST(Blueprint, HasDefaultsThatSuitTheSize) {
  const Blueprint blueprint = must(with("CloudPartition=cpu Size=D4as_v5 MaxNodes=1\n"));
  EXPECT_EQ(blueprint.pools[0].image, "microsoft-dsvm:ubuntu-hpc:2404-rocm:latest");
  EXPECT_EQ(blueprint.pools[1].image, blueprint.image);
  EXPECT_TRUE(blueprint.pools[0].is_default);
  EXPECT_EQ(blueprint.members[0].key_file, "/lab/ada.pub");
  EXPECT_EQ(blueprint.sign_in.way, SignIn::Way::Usual);
}

TEST(Blueprint, NamesTheLineThatIsWrong) {
  const std::pair<const char*, const char*> cases[] = {
      {"CloudPartition=gpu Size=D4as_v5 MaxNodes=1", "is there twice"},
      {"CloudPartition=x Size=D4as_v5", "Add MaxNodes="},
      {"CloudPartition=x Size=D4as_v5 MaxNodes=1 Sopt=yes", "unknown key"},
      {"CloudPartition=x Size=D4as_v5 MaxNodes=3999", "3998"},
      {"CloudPartition=x Size=D4as_v5 MaxNodes=201 Mpi=yes", "200"},
      {"CloudPartition=x Size=D4as_v5 MaxNodes=1 Mpi=yes Spot=yes", "cannot be both"},
      {"CloudUser=slurm Key=a", "is taken"},
      {"CloudUser=\"a;b\" Key=a", "is not a name"},
      {"CloudNetwork=172.16.0.0/16", "InfiniBand"},
      {"SshFrom=anywhere", "is not a range"},
      {"SshFrom=192.0.2.4/24", "its first address"},
      {"AzureManagementUrl=http://arm.test", "https://"},
  };
  for (const auto& [line, message] : cases)
    EXPECT_THAT(complaint(with(line)), AllOf(HasSubstr("stoker.conf:6"), HasSubstr(message)));
}

TEST(Blueprint, ReachesTheSchedulerWholeButForTheWayToSignIn) {
  const Blueprint ours =
      must(with("AzureIdentity=cli\nSlurmSetting=\"MailProg=/a b\\#c\"\nSuspendTime=-1\n"));
  const Blueprint theirs = must(read_text(ours.for_scheduler));
  EXPECT_EQ(theirs.identity(), ours.identity());
  EXPECT_EQ(theirs.slurm_settings, Strings{"MailProg=/a b#c"});
  EXPECT_EQ(theirs.suspend_seconds, -1);
  EXPECT_EQ(theirs.sign_in.way, SignIn::Way::Managed);
}

TEST(Roster, KeepsAddressesAndUidsWhenOthersComeAndGo) {
  Roster roster;
  const Blueprint before = must(with("CloudPartition=cpu Size=D4as_v5 MaxNodes=300\nCloudUser=bo Key=a\n"));
  must(roster.enrol(before));
  Blueprint after = must(with("CloudUser=cy Key=a\nCloudPartition=cpu Size=D4as_v5 MaxNodes=300\n"));
  after.pools.front().max_nodes = 3;
  must(roster.enrol(after));
  EXPECT_EQ(roster.address_of("lab-cpu-300", after), "10.0.1.51");
  EXPECT_EQ(roster.address_of("lab-gpu-3", after), "10.0.1.52");
  EXPECT_EQ(roster.uid_of("cy"), roster.uid_of("bo") + 1);
}

}  // namespace
}  // namespace stoker::azure
