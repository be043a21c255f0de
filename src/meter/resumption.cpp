#include "meter/resumption.h"

#include <cmath>

namespace stoker {

bool Resumption::Counter::bridge(Millis until) {
  if (std::exchange(is_bridged, true)) return false;
  const Millis gap = std::max(until - last_at, 0ms);
  if (last_at > first_at)
    millijoules +=
        std::llround(static_cast<double>(millijoules) * in_seconds(gap) / in_seconds(last_at - first_at));
  guessed_milliseconds += gap.count();
  return true;
}

void Resumption::learn(const RecordingEntry& entry) {
  if (const auto* gpu = std::get_if<GpuSample>(&entry); gpu != nullptr && gpu->millijoules) {
    Counter& counter = gpus_.try_emplace(gpu->number, Counter{gpu->at}).first->second;
    counter = {counter.first_at, gpu->at, *gpu->millijoules,
               gpu->guessed_milliseconds.value_or(counter.guessed_milliseconds)};
  } else if (const auto* host = std::get_if<HostEnergySample>(&entry)) {
    Counter& counter = host_.try_emplace(host->part, Counter{host->at}).first->second;
    counter = {counter.first_at, host->at, host->millijoules};
  }
}

void Resumption::carry_on(RecordingEntry& entry) {
  auto* gpu = std::get_if<GpuSample>(&entry);
  if (gpu != nullptr && gpu->millijoules && gpus_.contains(gpu->number)) {
    Counter& counter = gpus_.at(gpu->number);
    counter.bridge(gpu->at);
    *gpu->millijoules += counter.millijoules;
    gpu->guessed_milliseconds = gpu->guessed_milliseconds.value_or(0) + counter.guessed_milliseconds;
  } else if (auto* host = std::get_if<HostEnergySample>(&entry);
             host != nullptr && host_.contains(host->part)) {
    Counter& counter = host_.at(host->part);
    if (counter.bridge(host->at)) host->basis = Basis::Estimated;
    host->millijoules += counter.millijoules;
  }
}

}  // namespace stoker
