#include "meter/resumption.h"

#include <gmock/gmock.h>

namespace stoker {
namespace {

template <class Sample>
Sample carried_on(Resumption& resumption, const Sample& sample) {
  RecordingEntry entry = sample;
  resumption.carry_on(entry);
  return std::get<Sample>(entry);
}

TEST(ResumptionTest, GpuEnergyGoesOnAcrossTheGapAtItsMeanPower) {
  Resumption resumption;
  resumption.learn(GpuSample{.at = 1s, .millijoules = 0});
  resumption.learn(GpuSample{.at = 11s, .millijoules = 1000});
  EXPECT_EQ(carried_on(resumption, GpuSample{.at = 13s, .millijoules = 0}).millijoules, 1200);
  const GpuSample later = carried_on(resumption, GpuSample{.at = 20s, .millijoules = 50});
  EXPECT_EQ(later.millijoules, 1250);
  EXPECT_EQ(later.guessed_milliseconds, 2000);
  EXPECT_EQ(carried_on(resumption, GpuSample{.number = 1, .at = 20s, .millijoules = 50}).millijoules, 50);
}

TEST(ResumptionTest, HostEnergyAcrossTheGapIsAnEstimate) {
  Resumption resumption;
  resumption.learn(HostEnergySample{.at = 0s});
  resumption.learn(HostEnergySample{.at = 10s, .millijoules = 1000});
  const HostEnergySample first = carried_on(resumption, HostEnergySample{.at = 15s});
  EXPECT_EQ(first.millijoules, 1500);
  EXPECT_EQ(first.basis, Basis::Estimated);
}

}  // namespace
}  // namespace stoker
