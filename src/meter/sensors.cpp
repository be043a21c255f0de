#include "meter/sensors.h"

#include <set>

#include "base/poller.h"
#include "meter/gpu_sensors.h"
#include "meter/host_sensors.h"
#include "meter/host_share.h"

namespace stoker {
namespace {

std::vector<SensorSearch> those_of(std::initializer_list<std::optional<SensorSearch>> searches) {
  std::vector<SensorSearch> present;
  for (const auto& search : searches) {
    if (search) present.push_back(*search);
  }
  return present;
}

bool is_blank(const GpuSample& sample) {
  return !sample.utilization_percent && !sample.memory_bytes && !sample.millijoules && !sample.celsius;
}

}  // namespace

// The job's GPUs by key. One is announced as soon as it is known of, and again if a slow driver adds to that.
class GpuRoll {
 public:
  explicit GpuRoll(const SensorPlan& plan) : share_(plan.gpu_share) {
    const auto* given = std::get_if<std::vector<Gpu>>(&plan.gpus);
    for (int key = 0; given != nullptr && key < std::ssize(*given); ++key) {
      const Gpu& gpu = (*given)[key];
      if (!gpu.is_virtual) gpus_[key] = {{.number = key, .uuid = gpu.uuid, .model = gpu.model}, true};
    }
  }

  void learn(const GpuFound& found) {
    Known& known = gpus_[found.key];
    known.gpu = {.number = known.gpu.number,
                 .uuid = found.uuid.str(),
                 .model = found.model.str(),
                 .pci_address = found.pci_address.str(),
                 .meter = found.meter.str(),
                 .meter_parts = found.meter_parts + (share_ < 1 ? 1 : 0),
                 .partition = found.partition};
    known.is_news = true;
  }

  void learn(const GpuReading& reading) {
    Known& known = gpus_[reading.key];
    const auto fill = [&](std::optional<std::int64_t>& field, std::optional<std::int64_t> value) {
      if (field || !value) return;
      field = value;
      known.is_news = true;
    };
    fill(known.gpu.memory_bytes, reading.total_memory_bytes);
    fill(known.gpu.power_limit_milliwatts, scaled(reading.power_limit_milliwatts, share_));
  }

  void announce(std::vector<RecordingEntry>& entries) {
    for (auto& [key, known] : gpus_) {
      if (!std::exchange(known.has_number, true)) known.gpu.number = numbered_++;
      if (std::exchange(known.is_news, false)) entries.emplace_back(known.gpu);
    }
  }

  GpuSample numbered(const GpuReading& reading) const {
    GpuSample sample = reading.sample;
    sample.number = gpus_.at(reading.key).gpu.number;
    sample.milliwatts = scaled(sample.milliwatts, share_);
    sample.millijoules = scaled(sample.millijoules, share_);
    return sample;
  }

 private:
  struct Known {
    RecordedGpu gpu;
    bool has_number = false;
    bool is_news = true;
  };

  double share_;
  std::map<int, Known> gpus_;
  int numbered_ = 0;
};

struct Sensors::State {
  explicit State(SensorPlan given)
      : plan(std::move(given)),
        gpus(plan),
        host(find_host_meters(plan)),
        share(host.search ? std::optional<HostShare>{std::in_place, plan, host.folder} : std::nullopt),
        probes{Probe{"stoker-nvml", those_of({nvidia_search(plan)})},
               Probe{"stoker-sysfs", those_of({amd_search(plan), host.search})}} {}

  void await_answers(Steady::time_point deadline) {
    while (std::ranges::any_of(probes, &Probe::is_awaited) && Steady::now() < deadline) {
      Poller poller;
      for (Probe& probe : probes) poller.on(probe.fd(), POLLIN, [&probe] { probe.receive(); });
      poller.until(deadline);
      poller.wait();
    }
  }

  SensorPlan plan;
  GpuRoll gpus;
  HostMeters host;
  std::optional<HostShare> share;
  // NVIDIA's library has a process to itself, since it can crash.
  std::array<Probe, 2> probes;
  std::set<std::string> noted;
};

Sensors::Sensors(SensorPlan plan) : state_(std::make_unique<State>(std::move(plan))) {}
Sensors::~Sensors() = default;

std::vector<RecordingEntry> Sensors::read(const ProcessSample& job, Steady::time_point deadline) {
  State& state = *state_;
  for (Probe& probe : state.probes) probe.ask();
  if (state.share) state.share->look(job);
  state.await_answers(deadline);

  Observations seen;
  if (const auto note = std::exchange(state.host.note, std::nullopt)) seen.emplace_back(SensorRemark{*note});
  if (state.plan.gpu_share < 1) {
    seen.emplace_back(SensorRemark{fmt::format(
        "The job had {:.3g}% of its GPU's shards, and is charged that part of the GPU's energy. The use "
        "and the memory that are shown are those of all who shared it.",
        100 * state.plan.gpu_share)});
  }
  for (Probe& probe : state.probes) std::ranges::copy(probe.collect(), std::back_inserter(seen));

  std::vector<RecordingEntry> entries;
  for (const Observation& observation : seen) {
    if (const auto* found = std::get_if<GpuFound>(&observation)) state.gpus.learn(*found);
    if (const auto* reading = std::get_if<GpuReading>(&observation)) state.gpus.learn(*reading);
  }
  state.gpus.announce(entries);
  for (const Observation& observation : seen) {
    if (const auto* gpu = std::get_if<GpuReading>(&observation)) {
      if (!is_blank(gpu->sample)) entries.emplace_back(state.gpus.numbered(*gpu));
    } else if (const auto* host = std::get_if<HostReading>(&observation); host != nullptr && state.share) {
      state.share->apportion(*host, entries);
    } else if (const auto* remark = std::get_if<SensorRemark>(&observation)) {
      if (state.noted.insert(remark->text.str()).second)
        entries.emplace_back(RecordedNote{remark->text.str()});
    }
  }
  return entries;
}

}  // namespace stoker
