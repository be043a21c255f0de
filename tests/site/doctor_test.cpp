#include "site/setup/doctor.h"

#include "site/setup/drain.h"
#include "support/results.h"

namespace stoker {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

// A healthy node with one MI300X, for each test to break.
struct Doctor : testing::Test {
  Doctor() {
    node() = {
        .name = "n1", .place = "slurm.conf:9", .cpus = 8, .memory = 1000, .gres = {.gpus = {{"mi300x", 1}}}};
    node().gpus = {{"mi300x", "/dev/dri/renderD128"}};
    seen.configuration.settings = {{"PropagateResourceLimitsExcept", "memlock"}};
    seen.configuration.has_other_hosts = true;
    seen.machine = {{.cpus = 8, .memory = 1100, .gpus = {{"mi300x"}}}, {"/dev/dri/renderD128"}};
    seen.devices = {{"/dev/dri/renderD128", DeviceFile::Kind::Device, 0660, "render"},
                    {"/dev/kfd", DeviceFile::Kind::Device, 0660, "video"}};
    seen.users = {"ada"};
    seen.amd_driver = "6.8.5";
    seen.rocm = "6.2.0";
    seen.ports = {{"ib0:1", "ACTIVE", 400}, {"ib1:1", "ACTIVE", 400}};
    seen.is_limit_of_slurmd = true;
    seen.controller_name = {"head", Strings{"10.0.0.1"}};
    seen.own_name = {"n1", Strings{"10.0.0.2"}};
    seen.munge = Result<>{};
    seen.clock_lead = 0s;
  }

  NodeDeclaration& node() {
    auto& declared = seen.configuration.node;
    return declared ? *declared : declared.emplace();
  }

  Strings troubles() const {
    Strings lines;
    for (const HealthFinding& one : judge_node(seen)) {
      if (one.health < Health::Warning) continue;
      lines.push_back(fmt::format("{} {}: {} | {}", one.health == Health::Fault ? "fault" : "warning",
                                  one.check, one.message, one.remedy));
    }
    return lines;
  }

  Strings update(std::string_view state, std::string_view reason) const {
    const std::string line =
        reason.empty() ? "" : fmt::format("   Reason={} [root@2026-01-02T03:04:05]\n", reason);
    return drain_update(fmt::format("NodeName=n1 Arch=x86_64\n   State={} Weight=1\n{}", state, line),
                        judge_node(seen));
  }

  Examination seen;
};

TEST_F(Doctor, PassesEveryCheckOfAHealthyNode) {
  EXPECT_EQ(std::ranges::count(judge_node(seen), Health::Ok, &HealthFinding::health), 11);
  EXPECT_THAT(troubles(), IsEmpty());
}

TEST_F(Doctor, OnlyACloudNodeMayBeALittleShortOfMemory) {
  seen.machine.node.memory = 950;
  EXPECT_THAT(troubles(),
              ElementsAre(StartsWith("fault size: 950 MiB of memory, but slurm.conf:9 declares 1000")));
  node().state = "CLOUD";
  EXPECT_THAT(troubles(), IsEmpty());
}

TEST_F(Doctor, GivesOneCommandForAllTheGroupsThatAUserLacks) {
  seen.devices[0].outsiders = seen.devices[1].outsiders = {"ada"};
  EXPECT_THAT(troubles(), ElementsAre(HasSubstr("usermod -aG render,video ada")));
  seen.devices[0].mode = seen.devices[1].mode = 0666;
  EXPECT_THAT(troubles(), IsEmpty());
  seen.devices[1].mode = 0600;
  EXPECT_THAT(troubles(), ElementsAre(StartsWith("warning groups: users cannot open /dev/kfd")));
}

TEST_F(Doctor, APortThatIsDownIsAFaultOnlyIfItIsCountedOn) {
  seen.ports[1].state = "INIT";
  EXPECT_THAT(troubles(),
              ElementsAre(AllOf(StartsWith("warning infiniband: ib1:1 is INIT"), HasSubstr("opensm"))));
  seen.wanted_ports = 2;
  EXPECT_THAT(troubles(), ElementsAre(StartsWith("fault infiniband: 1 of 2 ports active")));
  seen.wanted_ports = 1;
  EXPECT_THAT(troubles(), IsEmpty());
  seen.ports[1] = {"ib1:1", "ACTIVE", 100};
  EXPECT_THAT(troubles(), ElementsAre(HasSubstr("ib1:1 runs at 100 Gb/s")));
}

TEST_F(Doctor, LockedMemoryMattersOnlyWithInfiniband) {
  seen.lockable_bytes = 65536;
  seen.configuration.settings.clear();
  EXPECT_THAT(troubles(), ElementsAre(StartsWith("fault memlock: slurmd may lock only 64 KiB"),
                                      HasSubstr("PropagateResourceLimitsExcept=MEMLOCK")));
  seen.ports.clear();
  EXPECT_THAT(troubles(), IsEmpty());
}

TEST_F(Doctor, ALoopbackNameIsWrongOnlyAmongSeveralMachines) {
  seen.own_name.addresses = Strings{"127.0.1.1"};
  EXPECT_THAT(troubles(), ElementsAre(StartsWith("warning names: n1 is 127.0.1.1 here")));
  seen.configuration.has_other_hosts = false;
  EXPECT_THAT(troubles(), IsEmpty());
}

TEST_F(Doctor, TroubleThatMayBeTheControllersDrainsNothing) {
  seen.clock_lead = -200s;
  seen.controller_name.addresses = fail("it has no address");
  EXPECT_THAT(troubles(), ElementsAre(StartsWith("fault names"), StartsWith("fault clock: 200 s behind")));
  EXPECT_THAT(update("IDLE", ""), IsEmpty());
}

TEST_F(Doctor, DrainsOnceAndNeverOverAnothersReason) {
  seen.amd_driver.clear();
  const std::string reason = "stoker doctor: AMD's driver is not loaded";
  EXPECT_THAT(update("MIXED", ""), ElementsAre("State=DRAIN", "Reason=" + reason));
  EXPECT_THAT(update("IDLE+DRAIN", "stoker doctor: older"), ElementsAre("State=DRAIN", "Reason=" + reason));
  EXPECT_THAT(update("IDLE+DRAIN", reason), IsEmpty());
  EXPECT_THAT(update("IDLE+DRAIN", "new fan"), IsEmpty());
}

TEST_F(Doctor, ResumesOnlyWhatItDrained) {
  EXPECT_THAT(update("IDLE+DRAIN", "stoker doctor: older"), ElementsAre("State=UNDRAIN"));
  EXPECT_THAT(update("IDLE+DRAIN", "see stoker doctor: later"), IsEmpty());
  EXPECT_THAT(update("IDLE+DRAIN", ""), IsEmpty());
  EXPECT_THAT(update("MIXED+DRAIN+REBOOT_REQUESTED", "stoker doctor: older"), IsEmpty());
  EXPECT_THAT(update("IDLE", ""), IsEmpty());
}

}  // namespace
}  // namespace stoker
