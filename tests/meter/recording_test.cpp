#include <gmock/gmock.h>

#include <random>

#include "meter/energy_tally.h"
#include "meter/recording_file.h"
#include "meter/schedule.h"
#include "support/recordings.h"
#include "support/requests.h"

namespace stoker {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string file_of(const std::vector<RecordingEntry>& entries) {
  RecordingWriter writer;
  std::string bytes;
  for (const RecordingEntry& entry : entries) writer.append(entry, bytes);
  return bytes;
}

struct Read {
  std::vector<RecordingEntry> entries;
  std::string fault;
};

Read read_back(std::string_view bytes, std::size_t piece = 1 << 16) {
  Read read;
  RecordingReader reader;
  for (std::size_t at = 0; at < bytes.size() && read.fault.empty(); at += piece) {
    const auto fed = reader.feed(bytes.substr(at, piece),
                                 [&](const RecordingEntry& entry) { read.entries.push_back(entry); });
    if (!fed) read.fault = fed.error().message;
  }
  return read;
}

const Recipe kMinute{.duration = 1min, .gpu_percent = {100, 20}};

TEST(RecordingFile, ReadsBackInPiecesOfAnySize) {
  const std::string file = file_of(kMinute.entries());
  for (const std::size_t piece : {1, 7, 4096}) EXPECT_EQ(file_of(read_back(file, piece).entries), file);
  const NodeFindings found = findings_of(read_back(file).entries);
  EXPECT_EQ(found.origin.started, kMinute.node.started);
  EXPECT_EQ(found.gpus.at(1).uuid, "GPU-1");
  EXPECT_DOUBLE_EQ(found.gpus.at(1).energy.joules, 200 * 60);
}

TEST(RecordingFile, KeepsUnknownApartFromZero) {
  const auto entries =
      read_back(file_of({GpuSample{0, 1s, 50}, GpuSample{0, 2s}, GpuSample{0, 3s, 0}})).entries;
  EXPECT_EQ(std::get<GpuSample>(entries.at(1)).utilization_percent, std::nullopt);
  EXPECT_EQ(std::get<GpuSample>(entries.at(2)).utilization_percent, 0);
}

TEST(RecordingFile, CutAtAnyByteHoldsEveryWholeEntry) {
  const std::vector<RecordingEntry> entries = kMinute.entries();
  const std::string file = file_of(entries);
  std::size_t whole = 0;
  for (std::size_t size = 0; size <= file.size(); ++size) {
    if (file_of({entries.begin(), entries.begin() + whole + 1}).size() == size) ++whole;
    const Read read = read_back(file.substr(0, size));
    ASSERT_EQ(read.fault, "") << size;
    ASSERT_EQ(read.entries.size(), whole) << size;
  }
  EXPECT_EQ(whole, entries.size());
}

TEST(RecordingFile, SkipsKindsAndFieldsOfLaterVersions) {
  const std::string later = file_of({RecordedNote{"a"}}) + "\x63\x02xy" +
                            "\x06\x03\x01"
                            "b\x05";
  const Read read = read_back(later);
  ASSERT_EQ(read.entries.size(), 2);
  EXPECT_EQ(std::get<RecordedNote>(read.entries[1]).text, "b");
}

TEST(RecordingFile, NamesWhatItCannotRead) {
  EXPECT_THAT(read_back("timestamp,project_name\n").fault, HasSubstr("not a recording"));
  EXPECT_THAT(read_back("stoker recording 2\n").fault, HasSubstr("newer format"));
  const std::string file = file_of(kMinute.entries());
  const Read after_power_cut = read_back(file + std::string(4096, '\0'), 100);
  EXPECT_EQ(after_power_cut.fault, fmt::format("it is damaged at byte {}", file.size()));
  EXPECT_EQ(after_power_cut.entries.size(), kMinute.entries().size());
}

TEST(RecordingFile, DamageLeavesWhatCameBeforeIt) {
  const std::string file = file_of(kMinute.entries());
  std::mt19937 random{1};
  for (int round = 0; round < 2000; ++round) {
    std::string damaged = file;
    const std::size_t at = random() % file.size();
    damaged[at] = static_cast<char>(random());
    const auto entries = read_back(damaged).entries;
    ASSERT_GE(entries.size(), read_back(file.substr(0, at)).entries.size());
    ASSERT_GE(findings_of(entries, 16).duration, -std::chrono::years{20});
  }
}

TEST(RecordingFile, AWeekOfEightNoisyGpusIsUnderTwentyMegabytes) {
  std::mt19937_64 random{1};
  const Recipe hour{.gpu_percent = std::vector(8, 90), .tamper = [&](GpuSample& sample) {
                      sample.utilization_percent = random() % 101;
                      sample.memory_bytes = random() % 80'000'000'000;
                      sample.milliwatts = random() % 700'000;
                    }};
  EXPECT_LT(file_of(hour.entries()).size() * 24 * 7, 20'000'000);
}

TEST(Digest, WeighsUtilisationByTimeAndNotBySamples) {
  std::vector<RecordingEntry> entries{RecordedNode{.interval = 10s}};
  for (Millis at{0}; at <= 10s; at += 250ms) entries.emplace_back(GpuSample{0, at, 0});
  for (Millis at = 20s; at <= 100s; at += 10s) entries.emplace_back(GpuSample{0, at, 100});
  const GpuReport gpu = findings_of(entries).gpus.at(0);
  EXPECT_NEAR(gpu.utilization_percent.value_or(0), 90, 1e-6);
  EXPECT_NEAR(gpu.busy_share, 0.9, 1e-6);
  EXPECT_EQ(gpu.energy.basis, Basis::Unknown);
}

TEST(Digest, SensorThatStopsCostsOnlyItsOwnFigure) {
  const Recipe recipe{.gpu_percent = {100, 100}, .tamper = [](GpuSample& sample) {
                        if (sample.number == 1 && sample.at > 15min) sample = {1, sample.at};
                      }};
  const NodeFindings found = findings_of(recipe.entries());
  EXPECT_EQ(found.gpus.at(0).energy.basis, Basis::Measured);
  EXPECT_EQ(found.gpus.at(1).energy.basis, Basis::Estimated);
  EXPECT_DOUBLE_EQ(found.gpus.at(1).energy.joules, 600 * 3600);
  EXPECT_THAT(found.notes, ElementsAre(HasSubstr("GPU 1 gave no energy readings for 45 min of 1 h")));
}

TEST(Digest, OutageIsAnEstimateUnlessACounterRanThroughIt) {
  const auto basis = [](bool has_counter) {
    EnergyTally tally{EnergyTally::Counter::Trusted};
    std::vector<RecordingEntry> entries{RecordedNode{.interval = 10s}};
    for (const Seconds at : {0s, 1s, 30s, 31s}) {
      tally.add(at, has_counter ? std::optional{1.0 + 100 * in_seconds(at)} : std::nullopt, 100);
      entries.emplace_back(GpuSample{
          .at = at, .millijoules = 100'000 * at.count(), .guessed_milliseconds = tally.guessed().count()});
    }
    entries.emplace_back(RecordedEnd{31s});
    return findings_of(entries).gpus.at(0).energy.basis;
  };
  EXPECT_EQ(basis(true), Basis::Measured);
  EXPECT_EQ(basis(false), Basis::Estimated);
}

TEST(Digest, CommandThatTookNoTimeHasAnEstimate) {
  const NodeFindings found = findings_of({RecordedNode{.interval = 10s}, ProcessSample{}, RecordedEnd{0s}});
  EXPECT_EQ(found.node.cpu_energy.basis, Basis::Estimated);
}

TEST(Digest, SensorThatOpensLateIsFilledInAtItsFirstPower) {
  const auto energy_when_opened_at = [](Millis at) {
    return findings_of({RecordedNode{.interval = 10s}, GpuSample{0, at, {}, {}, 100'000, 0},
                        GpuSample{0, 10s, {}, {}, 300'000, 1'000'000}, RecordedEnd{10s}})
        .gpus.at(0)
        .energy;
  };
  EXPECT_DOUBLE_EQ(energy_when_opened_at(500ms).joules, 1050);
  EXPECT_EQ(energy_when_opened_at(500ms).basis, Basis::Measured);
  EXPECT_EQ(energy_when_opened_at(5s).basis, Basis::Estimated);
}

TEST(Digest, WhatCameAfterTheEndIsNotTheJobs) {
  const auto energy_until = [](Millis end) {
    return findings_of({RecordedNode{.interval = 10s}, GpuSample{0, 900ms, {}, {}, 100'000, 0},
                        GpuSample{0, 11s, {}, {}, 100'000, 1'010'000}, RecordedEnd{end}})
        .gpus.at(0)
        .energy;
  };
  EXPECT_DOUBLE_EQ(energy_until(10s).joules, 1000);
  EXPECT_DOUBLE_EQ(energy_until(200ms).joules, 20);
  EXPECT_EQ(energy_until(200ms).basis, Basis::Estimated);
}

TEST(Digest, PartsOfAMeterAreApportionedAndAllOfThemMeasured) {
  std::vector<RecordingEntry> entries = Recipe{.gpu_percent = {100, 0}}.entries();
  for (const int die : {0, 1})
    entries.emplace_back(RecordedGpu{.number = die, .meter = "module", .meter_parts = 2});
  const NodeFindings found = findings_of(entries);
  EXPECT_EQ(found.gpus.at(0).energy.basis, Basis::Apportioned);
  EXPECT_EQ(sum_gpu_energy(found.gpus, found.gpu_origins).basis, Basis::Measured);
  EXPECT_EQ(sum_gpu_energy({found.gpus.data(), 1}, {found.gpu_origins.data(), 1}).basis, Basis::Apportioned);
}

// codecarbon#629: a job on a shared host was charged all its memory.
TEST(Digest, ModelChargesWhatIsHeldOrElseWhatIsUsed) {
  Recipe recipe;
  recipe.node.memory_bytes = 10'000'000'000;
  NodeReport node = findings_of(recipe.entries()).node;
  EXPECT_NEAR(node.cpu_energy.joules, 3.54 * 3600, 0.01);
  EXPECT_NEAR(node.memory_energy.joules, 0.392 * 3600, 0.01);
  recipe.node.is_held = true;
  node = findings_of(recipe.entries()).node;
  EXPECT_NEAR(node.cpu_energy.joules, (3.54 + 3 * 0.74) * 3600, 0.01);
  EXPECT_NEAR(node.memory_energy.joules, 3.92 * 3600, 0.01);
  EXPECT_EQ(node.cpu_energy.basis, Basis::Estimated);
}

TEST(Digest, AMeterReplacesTheModelForItsPartOnly) {
  std::vector<RecordingEntry> entries = Recipe{}.entries();
  entries.emplace_back(HostEnergySample{.at = 0ms});
  entries.emplace_back(HostEnergySample{.at = 1h, .millijoules = 5'000'000});
  const NodeFindings found = findings_of(entries);
  EXPECT_DOUBLE_EQ(found.node.cpu_energy.joules, 5000);
  EXPECT_EQ(found.node.cpu_energy.basis, Basis::Apportioned);
  EXPECT_EQ(found.node.memory_energy.basis, Basis::Estimated);
  EXPECT_THAT(found.notes, IsEmpty());
}

TEST(Digest, SamplesTooCloseForARateAreTakenTogether) {
  Recipe recipe{.duration = 1s, .busy_cpus = 2};
  recipe.node.interval = 20ms;
  const Trace busy = findings_of(recipe.entries(), 64).node.busy_cpus;
  ASSERT_EQ(busy.points().size(), 10);
  EXPECT_DOUBLE_EQ(busy.points().back().mean, 2);
}

TEST(EnergyShape, SpreadsAReadingOverItsSlots) {
  EnergyShape shape;
  shape.add(0min, 1min, 100);
  shape.add(1min, 11min, 100);
  std::vector<double> joules;
  for (const EnergySpan& span : shape.spans({}, 11min, 400)) joules.push_back(span.joules);
  EXPECT_THAT(joules, ElementsAre(280, 100, 20));
}

TEST(Trace, StaysBoundedAndKeepsItsPeak) {
  Trace trace{64};
  for (int second = 0; second < 100'000; ++second) trace.add(second, second == 777 ? 900 : 100);
  EXPECT_THAT(trace.points().size(), testing::AllOf(testing::Ge(32), testing::Le(64)));
  EXPECT_EQ(trace.points().front().high, 900);
  EXPECT_DOUBLE_EQ(trace.points().back().mean, 100);
}

TEST(Schedule, FollowsProfileAndAcctgFreq) {
  EXPECT_EQ(interval_for(request_of("")), 10s);
  EXPECT_EQ(interval_for(request_of("--profile=none")), 10s);
  EXPECT_EQ(interval_for(request_of("--profile=task")), 1s);
  EXPECT_EQ(interval_for(request_of("--profile=task --acctg-freq=task=30,energy=5")), 5s);
  EXPECT_EQ(interval_for(request_of("--acctg-freq=0")), 0s);
}

TEST(Schedule, IsFastInTheFirstMinuteAndThenOnTheClock) {
  const Steady::time_point start{1003s};
  EXPECT_EQ(next_sample(start, start, 10s), start + 250ms);
  EXPECT_EQ(next_sample(start, start + 50s, 10s), start + 52s);
  EXPECT_EQ(next_sample(start, start + 50s, 1s), start + 51s);
  EXPECT_EQ(next_sample(start, start + 61s, 10s), Steady::time_point{1070s});
  EXPECT_EQ(next_sample(start, start + 61s, 10s, Beat::Own), start + 70s);
}

}  // namespace
}  // namespace stoker
