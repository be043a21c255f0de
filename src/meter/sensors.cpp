#include "meter/sensors.h"

namespace stoker {

struct Sensors::State {
  SensorPlan plan;
};

Sensors::Sensors(SensorPlan plan) : state_(std::make_unique<State>(std::move(plan))) {}
Sensors::~Sensors() = default;

std::vector<RecordingEntry> Sensors::read(const ProcessSample& /*job*/, Steady::time_point /*deadline*/) {
  return {};
}

}  // namespace stoker
