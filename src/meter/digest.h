// Boils one node's entries down to figures, in room that does not grow with their number.
#pragma once

#include <map>

#include "meter/energy_account.h"
#include "model/job_report.h"
#include "model/recording.h"

namespace stoker {

struct NodeFindings {
  RecordedNode origin;
  Millis duration{0};
  std::optional<ExitStatus> exit;  // absent unless the recording reaches its end
  NodeReport node;
  std::vector<GpuReport> gpus;
  std::vector<RecordedGpu> gpu_origins;  // beside `gpus`
  bool has_host_meter = false;
  EnergyShape shape;
  Strings notes;
};

// Of these GPUs together. Shares of a meter are measured once all its parts are among them, and a sum that
// lacks one of the GPUs is an estimate.
Energy sum_gpu_energy(std::span<const GpuReport> gpus, std::span<const RecordedGpu> origins);

class Digest {
 public:
  Digest() : Digest(0) {}
  explicit Digest(std::size_t trace_points);

  void add(const RecordingEntry& entry);

  bool empty() const { return !origin_; }
  NodeFindings findings() const;

 private:
  struct GpuTally {
    RecordedGpu origin;
    GpuReport report;
    EnergyAccount energy;
    std::optional<Millis> last_at;
    Millis silent{0};
    // Each weighted by the seconds since the sample before.
    double seconds = 0;
    double utilization = 0;
    double busy = 0;
    double throttled = 0;
    double seconds_with_throttles = 0;
  };

  void take(const RecordedNode& origin) { origin_ = origin; }
  void take(const ProcessSample& sample);
  void take(const RecordedGpu& gpu) { tally_of(gpu.number).origin = gpu; }
  void take(const GpuSample& sample);
  void take(const HostEnergySample& sample);
  void take(const RecordedNote& note);
  void take(const RecordedEnd& end) { end_ = end; }

  // Between samples, before one counts as missing.
  Millis longest_pause() const { return 2 * std::max<Millis>(origin_ ? origin_->interval : 0ms, 2s); }
  GpuTally& tally_of(int number);
  void model_host_energy(const ProcessSample& sample, double seconds);
  GpuReport report_of(const GpuTally& tally, const Coverage& coverage) const;

  std::size_t trace_points_;
  std::optional<RecordedNode> origin_;
  std::optional<RecordedEnd> end_;
  NodeReport node_;
  ProcessSample last_;
  ProcessSample rated_;  // the last that gave the traces of rates a point
  std::map<int, GpuTally> gpus_;
  // Each by HostEnergySample::Part.
  std::array<EnergyAccount, 2> metered_;
  std::array<EnergyAccount, 2> modelled_;
  double gigabyte_seconds_ = 0;
  Strings notes_;
};

}  // namespace stoker
