// Recordings made to order.
#pragma once

#include <functional>

#include "meter/digest.h"

namespace stoker {

struct Recipe {
  RecordedNode node{.name = "gpu001", .started = Time{std::chrono::years{56}}, .interval = 10s, .cpus = 4};
  Millis duration = 1h;
  double busy_cpus = 1;
  std::int64_t memory_bytes = 1'000'000'000;
  std::vector<int> gpu_percent;  // each draws 100 W, and 5 W more for each percent
  std::function<void(GpuSample&)> tamper = [](GpuSample&) {};
  bool has_end = true;

  std::vector<RecordingEntry> entries() const {
    std::vector<RecordingEntry> all{node};
    for (int gpu = 0; gpu < std::ssize(gpu_percent); ++gpu) {
      const std::string uuid = fmt::format("GPU-{}", gpu);
      all.emplace_back(RecordedGpu{gpu, uuid, "H100", "", 80'000'000'000, 700'000, uuid});
    }
    for (Millis at{0}; at <= duration; at += node.interval) {
      all.emplace_back(ProcessSample{at, std::chrono::round<Millis>(at * busy_cpus), 0ms, memory_bytes});
      for (int gpu = 0; gpu < std::ssize(gpu_percent); ++gpu) {
        const int watts = 100 + 5 * gpu_percent[gpu];
        GpuSample sample{gpu, at, gpu_percent[gpu], 20'000'000'000, watts * 1000, watts * at.count(), 60, 0};
        tamper(sample);
        all.emplace_back(sample);
      }
    }
    if (has_end) all.emplace_back(RecordedEnd{duration, {}, memory_bytes});
    return all;
  }
};

inline NodeFindings findings_of(const std::vector<RecordingEntry>& entries, std::size_t points = 0) {
  Digest digest{points};
  for (const RecordingEntry& entry : entries) digest.add(entry);
  return digest.findings();
}

}  // namespace stoker
