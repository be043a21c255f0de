#include "meter/sensors.h"

#include <dlfcn.h>

#include <random>

#include "base/process_table.h"
#include "meter/amdgpu.h"
#include "meter/host_share.h"
#include "meter/visible_gpus.h"
#include "support/scratch.h"

namespace stoker {
namespace {

using std::nullopt;
using testing::AllOf;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Optional;
using Counter = EnergyTally::Counter;
using Part = HostEnergySample::Part;

auto about(double value) { return DoubleNear(value, 1e-6); }

TEST(EnergyTally, FollowsTheCounterWhateverPowerSays) {
  EnergyTally tally{Counter::Trusted};
  tally.add(0s, 5000, 100);
  EXPECT_EQ(tally.joules(), 0);
  tally.add(10s, 5030, 100);
  EXPECT_EQ(tally.joules(), 30);
  EXPECT_FALSE(tally.is_integrating());
}

TEST(EnergyTally, TakesPowerFromTheCounterWhenThereIsNoOther) {
  EnergyTally tally{Counter::Doubted};
  tally.add(0s, 5000, nullopt);
  EXPECT_EQ(tally.watts(), nullopt);
  tally.add(10s, 8000, nullopt);
  EXPECT_EQ(tally.watts(), 300);
}

TEST(EnergyTally, BridgesAResetAndAFailingCounterWithPower) {
  EnergyTally tally{Counter::Trusted};
  tally.add(0s, 5000, 100);
  tally.add(10s, 20, 300);
  EXPECT_EQ(tally.joules(), 2000);
  tally.add(20s, nullopt, 300);
  EXPECT_EQ(tally.joules(), 5000);
  EXPECT_TRUE(tally.is_integrating());
  tally.add(25s, nullopt, nullopt);
  EXPECT_EQ(tally.joules(), nullopt);
  EXPECT_TRUE(tally.is_integrating());
  tally.add(30s, 7020, 300);
  EXPECT_EQ(tally.joules(), 9000);
}

TEST(EnergyTally, AZeroIsNeitherAReadingNorAReset) {
  EnergyTally tally{Counter::Doubted};
  tally.add(0s, 0, nullopt);
  EXPECT_EQ(tally.joules(), nullopt);
  tally.add(1s, 200, nullopt);
  tally.add(2s, 0, nullopt);
  tally.add(3s, 600, nullopt);
  EXPECT_EQ(tally.joules(), 600);
}

TEST(EnergyTally, DoubtsACounterThatIsTenTimesOff) {
  for (const auto& [factor, joules] :
       {std::pair{0.0, 12000}, {0.05, 12000}, {0.5, 6000}, {2.0, 24000}, {15.3, 12000}}) {
    EnergyTally tally{Counter::Doubted};
    for (int second = 0; second <= 60; ++second) tally.add(second * 1s, 777 + factor * 200 * second, 200);
    EXPECT_THAT(tally.joules(), Optional(about(joules))) << factor;
  }
}

TEST(EnergyTally, CountsACoarseCounterOnceAndCarriesOnWhenItSticks) {
  EnergyTally tally{Counter::Doubted};
  for (int tick = 0; tick <= 500; ++tick) tally.add(tick * 20ms, 777 + 4 * (tick - tick % 25), 200);
  EXPECT_THAT(tally.joules(), Optional(about(2000)));
  tally.add(20s, 2777, 200);
  EXPECT_THAT(tally.joules(), Optional(about(4000)));
}

// Bursts of 250 W and pauses of 30 W, out of step with every reading.
TEST(EnergyTally, PollingIntegratesABurstyLoadWithinOnePercent) {
  const auto watts = [](Millis at) { return at % 7321ms < 4100ms ? 250.0 : 30.0; };
  for (const Millis length : {5'000ms, 60'000ms, 3'600'000ms}) {
    double truth = 0;
    for (Millis at = 0ms; at < length; ++at) truth += watts(at) / 1000;
    EnergyTally tally{Counter::Trusted};
    for (Millis at = 0ms; at < length; at += polling_gap(at, 10s)) tally.add(at, nullopt, watts(at));
    tally.add(length, nullopt, watts(length));
    EXPECT_THAT(tally.joules(), Optional(DoubleNear(truth, truth / 100)));
  }
}

TEST(ModuleSplit, SharesIdlePowerEvenlyAndTheRestByActivity) {
  ModuleSplit split;
  // The counter moves at every fifth reading.
  for (int tick = 0; tick <= 500; ++tick) split.add(tick * 20ms, 9.9 * (tick - tick % 5), {25, 75});
  EXPECT_THAT(split.joules(), ElementsAre(about(475 + 1000), about(475 + 3000)));
  EXPECT_THAT(split.watts(495), ElementsAre(about(147.5), about(347.5)));
  EXPECT_THAT(split.watts(80), ElementsAre(40, 40));
}

TEST(WrappingCounter, TellsAWrapFromAReset) {
  WrappingCounter counter;
  EXPECT_TRUE(counter.add(0s, 260000, 262143));
  EXPECT_TRUE(counter.add(10s, 262000, 262143));
  EXPECT_TRUE(counter.add(20s, 1857, 262143));
  EXPECT_EQ(counter.joules(), 4000);
  EXPECT_FALSE(counter.add(30s, 5, 262143));
  EXPECT_FALSE(counter.add(40s, 1, nullopt));
  EXPECT_EQ(counter.joules(), 4000);
}

std::string little_endian(std::uint64_t value, int bytes) {
  std::string text;
  for (int i = 0; i < bytes; ++i) text += static_cast<char>(value >> 8 * i);
  return text;
}

std::string described(const AmdReading& reading) {
  return fmt::format("{}% {}C {}W {}J", reading.busy_percent.value_or(-1), reading.celsius.value_or(-1),
                     reading.watts.value_or(-1), reading.joules.value_or(-1));
}

constexpr std::string_view kNoMetrics = "-1% -1C -1W -1J";

TEST(GpuMetrics, EveryFixedRevisionIsRead) {
  // The revision and its size; where activity, power, energy and the hotspot are.
  const int layouts[][6] = {{1, 96, 16, 22, 24, 6},   {2, 104, 16, 22, 24, 6}, {3, 120, 16, 22, 24, 6},
                            {4, 288, 12, 10, 24, 4},  {5, 360, 12, 10, 88, 4}, {6, 1664, 12, 10, 16, 4},
                            {7, 2208, 12, 10, 24, 4}, {8, 3872, 12, 10, 24, 4}};
  for (const auto& [revision, size, activity, power, energy, hotspot] : layouts) {
    std::string bytes(size, '\xFF');
    bytes.replace(0, 4, little_endian(size, 2) + '\1' + static_cast<char>(revision));
    EXPECT_EQ(described(parse_gpu_metrics(bytes)), kNoMetrics);
    bytes.replace(activity, 2, little_endian(87, 2)).replace(power, 2, little_endian(511, 2));
    bytes.replace(energy, 8, little_endian(std::uint64_t{900000} << 16, 8))
        .replace(hotspot, 2, little_endian(71, 2));
    EXPECT_EQ(described(parse_gpu_metrics(bytes)), "87% 71C 511W 900000J") << revision;
    EXPECT_EQ(described(parse_gpu_metrics(bytes.substr(0, size - 1))), kNoMetrics);
    bytes[2] = 2;
    EXPECT_EQ(described(parse_gpu_metrics(bytes)), kNoMetrics);
  }
}

TEST(GpuMetrics, TheSelfDescribingRevisionIsReadAndNeverPastItsEnd) {
  const auto field = [](int id, int type, int count, std::uint64_t value) {
    std::string bytes = little_endian(3 << 24 | type << 20 | id << 10 | count, 8);
    for (int i = 0; i < count; ++i) bytes += little_endian(value, 1 << type / 2);
    return bytes;
  };
  const std::string bytes = little_endian(0x09010008, 4) + little_endian(6, 4) + field(0, 2, 1, 71) +
                            field(40, 0, 3, 9) + field(3, 2, 1, 511) + field(41, 7, 8, 1) +
                            field(4, 4, 1, 87) + field(7, 6, 1, std::uint64_t{900000} << 16);
  EXPECT_EQ(described(parse_gpu_metrics(bytes)), "87% 71C 511W 900000J");
  for (std::size_t size = 0; size < bytes.size(); ++size)
    EXPECT_EQ(parse_gpu_metrics(bytes.substr(0, size)).joules, nullopt);
}

std::vector<NameableGpu> four_gpus() {
  return {{0, {"GPU-aa10"}, "A"}, {1, {"GPU-aa20"}, "A"}, {2, {"GPU-bb"}, "A"}, {3, {"GPU-cc"}, "A"}};
}

TEST(VisibleGpus, CudasListEndsAtTheFirstEntryThatNamesNothing) {
  const std::tuple<const char*, const char*, int> cases[] = {
      {"3,1", "3,1", 0},      {" 2 , 0,", "2,0", 0}, {"GPU-BB,GPU-aa2", "2,1", 0},
      {"1,-1,2", "1", 0},     {"1,1", "1", 0},       {"1,4,2", "1", 1},
      {"0,GPU-aa,3", "0", 1}, {"NoDevFiles", "", 0}, {"MIG-ff", "", 1}};
  for (const auto& [list, chosen, notes] : cases) {
    const VisibleGpus visible =
        visible_to_cuda({{fmt::format("CUDA_VISIBLE_DEVICES={}", list)}}, four_gpus());
    EXPECT_EQ(join(visible.chosen, ","), chosen) << list;
    EXPECT_EQ(visible.notes.size(), notes) << list;
  }
}

TEST(VisibleGpus, IndicesAmongUnlikeGpusAreDoubted) {
  auto gpus = four_gpus();
  gpus[3].model = "B";
  EXPECT_THAT(visible_to_cuda({{"CUDA_VISIBLE_DEVICES=0"}}, gpus).notes,
              ElementsAre(HasSubstr("PCI_BUS_ID")));
  EXPECT_THAT(visible_to_cuda({{"CUDA_VISIBLE_DEVICES=0", "CUDA_DEVICE_ORDER=PCI_BUS_ID"}}, gpus).notes,
              IsEmpty());
  EXPECT_THAT(visible_to_cuda({{"CUDA_VISIBLE_DEVICES=GPU-cc"}}, gpus).notes, IsEmpty());
}

TEST(VisibleGpus, HipCountsWhatRocrLeaves) {
  auto gpus = four_gpus();
  gpus[0].is_default = false;
  const auto chosen = [&](const Strings& variables) {
    return join(visible_to_rocm({variables}, gpus).chosen, ",");
  };
  EXPECT_EQ(chosen({}), "1,2,3");
  EXPECT_EQ(chosen({"HIP_VISIBLE_DEVICES=0", "CUDA_VISIBLE_DEVICES=2"}), "0");
  EXPECT_EQ(chosen({"ROCR_VISIBLE_DEVICES=GPU-cc,2", "HIP_VISIBLE_DEVICES=1"}), "2");
  EXPECT_EQ(chosen({"ROCR_VISIBLE_DEVICES=1", "CUDA_VISIBLE_DEVICES=1"}), "");
  EXPECT_EQ(chosen({"ROCR_VISIBLE_DEVICES=1", "CUDA_VISIBLE_DEVICES=1", "SLURM_JOB_ID=7"}), "1");
}

TEST(VisibleGpus, AJobThatWasGivenNoneHasNone) {
  const std::tuple<Strings, bool, bool> cases[] = {
      {{}, true, true},
      {{"CUDA_VISIBLE_DEVICES="}, false, false},
      {{"ROCR_VISIBLE_DEVICES="}, true, false},
      {{"SLURM_JOB_ID=7"}, false, false},
      {{"SLURM_JOB_ID=7", "SLURM_JOB_GPUS=2"}, true, true},
      {{"SLURM_JOB_ID=7", "SLURM_JOB_GPUS=2", "ROCR_VISIBLE_DEVICES=0"}, false, true},
      {{"STOKER_VIRTUAL_NODE=1", "CUDA_VISIBLE_DEVICES=0"}, false, false},
      {{"STOKER_REHEARSAL=1", "CUDA_VISIBLE_DEVICES=0"}, false, false}};
  for (const auto& [variables, nvidia, amd] : cases) {
    EXPECT_EQ(may_see_nvidia({variables}), nvidia) << join(variables, " ");
    EXPECT_EQ(may_see_amd({variables}), amd) << join(variables, " ");
  }
}

TEST(CpuShare, TheSharesOfJobsThatFillAMachineAddUpToIt) {
  std::mt19937 random{1};
  std::uniform_real_distribution<double> chance;
  for (int round = 0; round < 100; ++round) {
    const Elapsed first{chance(random) * 10}, second{chance(random) * 30};
    const Elapsed idle = 40s - first - second;
    EXPECT_THAT(cpu_share({40s, idle, first}, 0.25) + cpu_share({40s, idle, second}, 0.75), about(1));
  }
  EXPECT_EQ(cpu_share({20ms, 30ms, 10ms}, 1), 1);
  EXPECT_EQ(cpu_share({40s, 40s, 0s}, 0.25), 0.25);
  EXPECT_EQ(cpu_share({40s, 0s, 0s}, 0.25), 0);
}

TEST(MeterClaim, SeesEveryOtherClaimWhileItLasts) {
  const Scratch folder;
  const std::vector<int> mine{0, 1, 2, 3, 255};
  const MeterClaim claim{folder.root(), mine};
  EXPECT_TRUE(claim.rivals().is_empty());
  {
    MeterClaim first{folder.root(), std::vector{2, 3, 128, 255}};
    MeterClaim second{folder.root(), std::vector{3}};
    first.claim_memory(900);
    first.claim_memory(100);
    second.claim_memory(20);
    EXPECT_THAT(cpus_held(mine, claim.rivals()), about(2 + 1.0 / 2 + 1.0 / 3 + 1.0 / 2));
    EXPECT_EQ(claim.rivals().memory, 120);
  }
  EXPECT_TRUE(claim.rivals().is_empty());
}

bool eventually(const std::function<bool()>& condition) {
  for (const auto end = Steady::now() + 60s; Steady::now() < end; usleep(1000)) {
    if (condition()) return true;
  }
  return false;
}

std::ptrdiff_t living_children() { return std::ranges::count(own_descendants(), false, &Process::is_zombie); }

// What Sensors has said so far.
struct Heard {
  std::map<int, RecordedGpu> gpus;
  std::map<int, GpuSample> samples;
  std::map<Part, HostEnergySample> host;
  Strings notes;

  Heard& from(Sensors& sensors, Millis patience = 60s, const ProcessSample& job = {}) {
    samples.clear();
    for (const RecordingEntry& entry : sensors.read(job, Steady::now() + patience)) {
      if (const auto* gpu = std::get_if<RecordedGpu>(&entry)) gpus[gpu->number] = *gpu;
      if (const auto* note = std::get_if<RecordedNote>(&entry)) notes.push_back(note->text);
      if (const auto* sample = std::get_if<HostEnergySample>(&entry)) host[sample->part] = *sample;
      if (const auto* sample = std::get_if<GpuSample>(&entry)) {
        EXPECT_TRUE(gpus.contains(sample->number));
        samples[sample->number] = *sample;
      }
    }
    return *this;
  }
};

// A machine of four CPUs and 16 GiB.
class Metering : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(dlopen(FAKE_NVML_LIBRARY, RTLD_NOW), nullptr) << dlerror();
    setenv("FAKE_NVML_CLOCK", root.path("clock").c_str(), 1);
    root.write("proc/meminfo", "MemTotal: 16777216 kB\n");
    let_idle();
  }
  void TearDown() override {
    for (const char* name : {"GPUS", "SCRIPT", "CLOCK", "MIG", "SLICES", "INIT"})
      unsetenv(fmt::format("FAKE_NVML_{}", name).c_str());
  }

  SensorPlan plan(decltype(SensorPlan::gpus) gpus = {}, std::vector<int> cpus = {},
                  std::int64_t gibibytes = 0) {
    return {{root.path("sys"), root.path("proc")},
            Steady::now(),
            10s,
            std::move(gpus),
            std::move(cpus),
            gibibytes << 30};
  }

  static void install(const char* gpus, const char* script) {
    setenv("FAKE_NVML_GPUS", gpus, 1);
    setenv("FAKE_NVML_SCRIPT", script, 1);
  }
  static Gpu nvidia(int index) {
    return {"", kCudaVariable, 0, false, "H100", fmt::format("GPU-fa4e0000-0000-0000-0000-{:012}", index)};
  }
  void set_clock(int seconds) { must(replace_file(root.path("clock"), std::to_string(seconds))); }

  // For far longer than any test takes, so that the machine counts as wholly idle.
  void let_idle() {
    root.write("proc/stat",
               fmt::format("cpu  0 0 0 {} 0 0\ncpu0\ncpu1\ncpu2\ncpu3\nintr 0\n", idle_ticks += 1'000'000));
  }
  void set_zone(const std::string& zone, const std::string& name, std::int64_t joules) {
    root.write("sys/class/powercap/" + zone + "/name", name + "\n");
    root.write("sys/class/powercap/" + zone + "/energy_uj", fmt::format("{}\n", joules * 1'000'000));
  }
  void draw(std::int64_t joules) {
    set_zone("intel-rapl:0", "package-0", joules);
    set_zone("intel-rapl:0/intel-rapl:0:0", "dram", joules);
    let_idle();
  }

  Scratch root;
  Heard heard;
  int idle_ticks = 0;
};

TEST_F(Metering, NoProcessIsStartedWhenThereIsNothingToRead) {
  install("NVIDIA H100", "");
  const auto before = living_children();
  Sensors sensors{plan(std::vector{Gpu{}})};
  EXPECT_LE(living_children(), before);
  EXPECT_THAT(sensors.read({}, Steady::now() + 60s), IsEmpty());
}

TEST_F(Metering, AGivenGpuIsFoundByUuidAndKeepsItsPosition) {
  install("NVIDIA H100;NVIDIA H100",
          "watts=1;for=10 watts=100..300,watts=300 busy=90 mib=64 celsius=80 reasons=0x4c");
  Sensors sensors{plan(std::vector{Gpu{}, nvidia(1), nvidia(7)})};
  EXPECT_EQ(heard.from(sensors).samples.at(1).millijoules, 0);
  set_clock(20);
  const GpuSample sample = heard.from(sensors).samples.at(1);
  EXPECT_EQ(sample.millijoules, 5'000'000);
  EXPECT_EQ(sample.milliwatts, 300'000);
  EXPECT_EQ(sample.utilization_percent, 90);
  EXPECT_EQ(sample.memory_bytes, 64 << 20);
  EXPECT_EQ(sample.celsius, 80);
  EXPECT_EQ(sample.throttles, kThrottlePowerCap | kThrottleHeat);
  EXPECT_EQ(heard.gpus.at(1).pci_address, "0000:1b:00.0");
  EXPECT_EQ(heard.gpus.at(1).power_limit_milliwatts, 700'000);
  EXPECT_THAT(heard.gpus, ElementsAre(testing::Key(1), testing::Key(2)));
  EXPECT_THAT(heard.notes, testing::Contains(HasSubstr("GPU 2 (H100) is no longer listed")));
}

TEST_F(Metering, AFunctionThatFailsCostsOnlyItsOwnField) {
  install("A;B;C", "fail=999 only=Utilization;fail=13 only=_v2;fail=13 only=Event reasons=0x80");
  Sensors sensors{plan(Environment{})};
  heard.from(sensors).from(sensors);
  EXPECT_EQ(heard.samples.at(0).utilization_percent, nullopt);
  EXPECT_EQ(heard.samples.at(0).milliwatts, 70'000);
  EXPECT_EQ(heard.samples.at(1).memory_bytes, 512 << 20);
  EXPECT_EQ(heard.samples.at(2).throttles, kThrottleHardware);
  EXPECT_THAT(heard.notes, testing::Contains(AllOf(HasSubstr("1a:00.0"), HasSubstr("error 999"))).Times(1));
}

TEST_F(Metering, AGpuThatHangsIsNotWaitedForAgainAndLosesNoEnergy) {
  install("A;B", "for=1 watts=100,for=1 watts=100 hang,watts=100;watts=200");
  Sensors sensors{plan(Environment{})};
  heard.from(sensors);
  set_clock(1);
  heard.from(sensors, 1s);
  const auto deadline = Steady::now() + 90s;
  ASSERT_TRUE(eventually([&] { return heard.from(sensors, 90s).samples.contains(1); }));
  EXPECT_LT(Steady::now(), deadline);
  EXPECT_EQ(heard.samples.at(1).millijoules, 200'000);
  EXPECT_FALSE(heard.samples.contains(0));
  set_clock(5);
  ASSERT_TRUE(eventually([&] { return heard.from(sensors).samples.contains(0); }));
  EXPECT_EQ(heard.samples.at(0).millijoules, 500'000);
  EXPECT_THAT(heard.notes,
              testing::Contains(AllOf(HasSubstr("1a:00.0"), HasSubstr("did not answer"))).Times(1));
}

TEST_F(Metering, ACrashOfNvmlSparesTheOtherSensorsAndNothingIsLeftBehind) {
  install("A", "for=1,crash");
  draw(100);
  const auto before = living_children();
  {
    Sensors sensors{plan(Environment{}, {0, 1, 2, 3})};
    heard.from(sensors);
    set_clock(1);
    draw(400);
    EXPECT_EQ(heard.from(sensors).host.at(Part::Cpu).millijoules, 300'000);
    EXPECT_THAT(heard.notes, testing::Contains(AllOf(HasSubstr("NVIDIA's driver"), HasSubstr("died"))));
  }
  EXPECT_TRUE(eventually([&] { return living_children() <= before; }));
}

TEST_F(Metering, ABrokenDriverIsNamedAndTheGivenGpuStillAnnounced) {
  setenv("FAKE_NVML_INIT", "18", 1);
  Sensors sensors{plan(std::vector{nvidia(0)})};
  EXPECT_EQ(heard.from(sensors).gpus.at(0).uuid, nvidia(0).uuid);
  EXPECT_THAT(heard.notes, testing::Contains(HasSubstr("version mismatch")));
}

TEST_F(Metering, MigInstancesShareTheirCardByMemory) {
  install("NVIDIA A100-SXM4-40GB", "watts=200");
  setenv("FAKE_NVML_MIG", "0", 1);
  setenv("FAKE_NVML_SLICES", "20;10", 1);
  Sensors sensors{plan(Environment{{fmt::format("CUDA_VISIBLE_DEVICES=MIG-{}/2/0", nvidia(0).uuid)}})};
  heard.from(sensors);
  set_clock(10);
  EXPECT_EQ(heard.from(sensors).samples.at(0).millijoules, 500'000);
  EXPECT_EQ(heard.gpus.at(0).memory_bytes, std::int64_t{10} << 30);
  EXPECT_EQ(heard.gpus.at(0).meter_parts, 3);
}

TEST_F(Metering, AJobAloneOnAllCpusHasTheWholeMeterUntilAnotherComes) {
  draw(100);
  Sensors whole{plan({}, {0, 1, 2, 3}, 16)};
  heard.from(whole);
  draw(1100);
  for (const auto& [part, sample] : heard.from(whole).host) {
    EXPECT_EQ(sample.millijoules, 1'000'000);
    EXPECT_EQ(sample.basis, Basis::Measured);
  }
  ASSERT_EQ(heard.host.size(), 2);

  Sensors rival{plan({}, {3}, 4)};
  Heard other;
  other.from(rival);
  draw(2100);
  EXPECT_EQ(heard.from(whole).host.at(Part::Cpu).millijoules, 1'875'000);
  EXPECT_EQ(other.from(rival).host.at(Part::Cpu).millijoules, 125'000);
  EXPECT_EQ(heard.host.at(Part::Memory).millijoules, 1'800'000);
  EXPECT_EQ(other.host.at(Part::Memory).millijoules, 200'000);
  EXPECT_EQ(heard.host.at(Part::Cpu).basis, Basis::Apportioned);
}

TEST_F(Metering, ACounterThatNeverMovesGivesNoSample) {
  draw(100);
  Sensors sensors{plan()};
  EXPECT_THAT(heard.from(sensors).from(sensors).host, IsEmpty());
}

TEST_F(Metering, AnEmptyOrGarbledCounterIsOneMissedReading) {
  draw(100);
  Sensors sensors{plan({}, {0, 1, 2, 3})};
  heard.from(sensors);
  for (const char* content : {"", "\n", "N/A\n", "-5\n", "1e9\n", "99999999999999999999999\n"}) {
    root.write("sys/class/powercap/intel-rapl:0/energy_uj", content);
    EXPECT_FALSE(heard.from(sensors).host.contains(Part::Cpu)) << content;
  }
  root.write("sys/class/powercap/intel-rapl:0/energy_uj", " 150000000 \r\n");
  EXPECT_EQ(heard.from(sensors).host.at(Part::Cpu).millijoules, 50'000);
  EXPECT_EQ(heard.host.at(Part::Cpu).basis, Basis::Measured);
  EXPECT_THAT(heard.notes, testing::Contains(HasSubstr("energy_uj is empty")).Times(1));
}

}  // namespace
}  // namespace stoker
