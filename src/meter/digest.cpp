#include "meter/digest.h"

#include <cmath>

#include "model/sizes.h"

namespace stoker {
namespace {

// The model, where no meter can be read. The figures are Cloud Carbon Footprint's means for Azure's servers.
constexpr double kIdleWattsPerCpu = 0.74;
constexpr double kBusyWattsPerCpu = 3.54;
constexpr double kWattsPerGigabyte = 0.392;

constexpr std::size_t kMaxNotes = 64;
constexpr int kCpu = static_cast<int>(HostEnergySample::Part::Cpu);
constexpr int kMemory = static_cast<int>(HostEnergySample::Part::Memory);

template <class T>
void raise_to(std::optional<T>& peak, T value) {
  peak = std::max(peak.value_or(value), value);
}

std::optional<double> from_milli(std::optional<std::int64_t> amount) {
  return amount ? std::optional{static_cast<double>(*amount) / 1000} : std::nullopt;
}

}  // namespace

Energy sum_gpu_energy(std::span<const GpuReport> gpus, std::span<const RecordedGpu> origins) {
  Energy sum;
  bool lacks_one = false;
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    Energy energy = gpus[i].energy;
    const bool has_all_parts =
        std::ranges::count(origins, origins[i].meter, &RecordedGpu::meter) == origins[i].meter_parts;
    if (energy.basis == Basis::Apportioned && has_all_parts) energy.basis = Basis::Measured;
    lacks_one = lacks_one || (!energy.is_known() && !gpus[i].is_virtual);
    sum += energy;
  }
  if (lacks_one) sum.weaken_to(Basis::Estimated);
  return sum;
}

Digest::Digest(std::size_t trace_points) : trace_points_(trace_points) {
  node_.busy_cpus = node_.memory = node_.reading = node_.writing = Trace{trace_points};
  for (EnergyAccount& account : modelled_) account.add(0ms, 0, Basis::Estimated);
}

void Digest::add(const RecordingEntry& entry) {
  if (origin_ || std::holds_alternative<RecordedNode>(entry))
    std::visit([&](const auto& content) { take(content); }, entry);
}

void Digest::take(const ProcessSample& sample) {
  const double now = in_seconds(sample.at);
  const double seconds = std::max(now - in_seconds(last_.at), 0.0);
  const Millis cpu = sample.user_cpu + sample.system_cpu;
  // The kernel counts CPU time in hundredths of a second, so a rate over less than ten of them is noise.
  if (const double span = in_seconds(sample.at - rated_.at); span >= 0.1) {
    node_.busy_cpus.add(now, in_seconds(cpu - rated_.user_cpu - rated_.system_cpu) / span);
    node_.reading.add(now, static_cast<double>(sample.read_bytes - rated_.read_bytes) / span);
    node_.writing.add(now, static_cast<double>(sample.written_bytes - rated_.written_bytes) / span);
    rated_ = sample;
  }
  // Before the first process and after the last there is nothing to show.
  if (sample.memory_bytes > 0) node_.memory.add(now, static_cast<double>(sample.memory_bytes));
  ++node_.samples;
  node_.cpu_time = cpu;
  node_.read_bytes = sample.read_bytes;
  node_.written_bytes = sample.written_bytes;
  if (sample.memory_bytes > 0) raise_to(node_.memory_peak_bytes, sample.memory_bytes);
  model_host_energy(sample, seconds);
  last_ = sample;
}

// What a job holds draws power for it, used or not. What it merely could reach does not.
void Digest::model_host_energy(const ProcessSample& sample, double seconds) {
  const bool is_held = origin_ && origin_->is_held && !origin_->is_virtual;
  const double busy = in_seconds(sample.user_cpu + sample.system_cpu);
  const double idle = is_held ? std::max(origin_->cpus * in_seconds(sample.at) - busy, 0.0) : 0;
  const std::int64_t bytes =
      std::max({is_held ? origin_->memory_bytes : 0, sample.memory_bytes, last_.memory_bytes});
  gigabyte_seconds_ += static_cast<double>(bytes) / 1e9 * seconds;
  modelled_[kCpu].add(sample.at, busy * kBusyWattsPerCpu + idle * kIdleWattsPerCpu, Basis::Estimated);
  modelled_[kMemory].add(sample.at, gigabyte_seconds_ * kWattsPerGigabyte, Basis::Estimated);
}

Digest::GpuTally& Digest::tally_of(int number) {
  const auto [entry, is_new] = gpus_.try_emplace(number);
  GpuReport& report = entry->second.report;
  if (is_new) report.utilization = report.memory = report.power = Trace{trace_points_};
  return entry->second;
}

void Digest::take(const GpuSample& sample) {
  GpuTally& tally = tally_of(sample.number);
  GpuReport& report = tally.report;
  const double now = in_seconds(sample.at);
  // A reading looks back, and the first one at the time before the job. It counts only if it is the only one.
  const double seconds = std::max(in_seconds(sample.at - tally.last_at.value_or(sample.at)), 1e-9);
  if (const Millis gap = sample.at - tally.last_at.value_or(0ms); gap > longest_pause()) tally.silent += gap;
  tally.last_at = sample.at;
  if (const auto percent = sample.utilization_percent) {
    ++report.samples;
    tally.seconds += seconds;
    tally.utilization += static_cast<double>(*percent) * seconds;
    tally.busy += *percent > 0 ? seconds : 0;
    report.utilization.add(now, static_cast<double>(*percent));
  }
  if (sample.throttles) {
    tally.seconds_with_throttles += seconds;
    tally.throttled += (*sample.throttles & (kThrottleHeat | kThrottleHardware)) != 0 ? seconds : 0;
  }
  if (sample.memory_bytes) {
    raise_to(report.memory_peak_bytes, *sample.memory_bytes);
    report.memory.add(now, static_cast<double>(*sample.memory_bytes));
  }
  if (sample.celsius) raise_to(report.peak_celsius, static_cast<int>(*sample.celsius));
  if (sample.guessed_milliseconds) tally.energy.note_guessed(Millis{*sample.guessed_milliseconds});
  const auto watts = from_milli(sample.milliwatts);
  if (watts) report.power.add(now, *watts);
  if (const auto joules = from_milli(sample.millijoules))
    tally.energy.add(sample.at, *joules, Basis::Measured, watts);
}

void Digest::take(const HostEnergySample& sample) {
  metered_.at(static_cast<std::size_t>(sample.part))
      .add(sample.at, static_cast<double>(sample.millijoules) / 1000, sample.basis);
}

void Digest::take(const RecordedNote& note) {
  if (notes_.size() < kMaxNotes && !contains(notes_, note.text)) notes_.push_back(note.text);
}

GpuReport Digest::report_of(const GpuTally& tally, const Coverage& coverage) const {
  GpuReport report = tally.report;
  report.number = tally.origin.number;
  report.uuid = tally.origin.uuid;
  report.model = tally.origin.model;
  report.memory_bytes = tally.origin.memory_bytes;
  report.power_limit_watts = from_milli(tally.origin.power_limit_milliwatts);
  // Readings from before the job and after it say nothing of its use.
  if (!origin_ || origin_->interval == 0ms) {
    report.memory_peak_bytes.reset();
  } else if (tally.seconds > 0) {
    // Rounded, or a GPU that was always at 100 would come out a hair under.
    report.utilization_percent = std::round(1000 * tally.utilization / tally.seconds) / 1000;
    report.busy_share = tally.busy / tally.seconds;
  }
  if (tally.seconds_with_throttles > 0)
    report.throttled_share = tally.throttled / tally.seconds_with_throttles;
  const Millis tail = std::max(coverage.end - coverage.lag - tally.last_at.value_or(0ms), 0ms);
  if (tally.last_at)
    report.watched_share = 1 - in_seconds(tally.silent + tail) / in_seconds(std::max(coverage.end, 1ms));
  report.energy = tally.energy.total(coverage);
  if (tally.origin.meter_parts > 1) report.energy.weaken_to(Basis::Apportioned);
  if (report.energy.is_known() && coverage.end > 0ms)
    report.mean_watts = report.energy.joules / in_seconds(coverage.end);
  return report;
}

NodeFindings Digest::findings() const {
  NodeFindings found{.origin = origin_.value_or(RecordedNode{}), .node = node_, .notes = notes_};
  const RecordedNode& origin = found.origin;
  const Coverage coverage = end_ ? Coverage{end_->at} : Coverage{std::max(last_.at, 0ms), longest_pause()};
  found.duration = coverage.end;
  NodeReport& node = found.node;
  node.name = origin.name;
  node.is_virtual = origin.is_virtual;
  node.cpu_model = origin.cpu_model;
  node.system = origin.system;
  node.cpus = origin.cpus;
  if (origin.is_held) node.memory_requested_bytes = origin.memory_bytes;
  if (end_) {
    found.exit = end_->exit;
    if (end_->largest_process_bytes > 0) raise_to(node.memory_peak_bytes, end_->largest_process_bytes);
  }

  const auto count_in = [&](const EnergyAccount& account, const std::string& sensor) {
    found.shape.add(account.shape());
    if (const auto gap = account.gap(coverage); gap && account.total(coverage).is_known()) {
      found.notes.push_back(fmt::format("{} gave no energy readings for {} of {}, so that part is estimated.",
                                        sensor, human_duration(*gap), human_duration(coverage.end)));
    }
  };
  const auto host_energy = [&](int part, const std::string& sensor) {
    const bool is_metered = metered_.at(part).total(coverage).is_known();
    found.has_host_meter = found.has_host_meter || is_metered;
    const EnergyAccount& account = is_metered ? metered_.at(part) : modelled_.at(part);
    count_in(account, sensor);
    // A command can be over within the clock's first millisecond.
    const bool took_no_time = coverage.lag == 0ms && coverage.end == 0ms;
    return !is_metered && took_no_time ? Energy{0, Basis::Estimated} : account.total(coverage);
  };
  node.cpu_energy = host_energy(kCpu, "The CPUs' meter");
  node.memory_energy = host_energy(kMemory, "The memory's meter");
  for (const auto& [number, tally] : gpus_) {
    found.gpus.push_back(report_of(tally, coverage));
    found.gpus.back().node = origin.name;
    found.gpu_origins.push_back(tally.origin);
    count_in(tally.energy, fmt::format("GPU {}", number));
  }
  return found;
}

}  // namespace stoker
