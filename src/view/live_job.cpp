#include "view/live_job.h"

#include "report/assemble.h"

namespace stoker {
namespace {

// More than a wide terminal shows.
constexpr std::size_t kMostReadings = 256;

template <class T>
void remember(std::deque<T>& readings, T latest) {
  if (readings.size() == kMostReadings) readings.pop_front();
  readings.push_back(std::move(latest));
}

}  // namespace

void LiveJob::NodeFile::take(const RecordingEntry& entry) {
  digest.add(entry);
  if (const auto* gpu = std::get_if<RecordedGpu>(&entry)) gpus[gpu->number] = {name, *gpu};
  if (const auto* sample = std::get_if<GpuSample>(&entry);
      sample != nullptr && gpus.contains(sample->number)) {
    GpuPulse& gpu = gpus[sample->number];
    const Millis since = gpu.samples.empty() ? 0ms : gpu.samples.back().at;
    gpu.idle_for = sample->utilization_percent == 0 ? gpu.idle_for + (sample->at - since) : 0ms;
    remember(gpu.samples, *sample);
  }
  if (const auto* sample = std::get_if<ProcessSample>(&entry); sample != nullptr && sample->at > last.at) {
    const Millis worked = sample->user_cpu + sample->system_cpu - last.user_cpu - last.system_cpu;
    remember(pulse.busy_cpus, std::max(0.0, in_seconds(worked) / in_seconds(sample->at - last.at)));
    pulse.memory_bytes = sample->memory_bytes;
    last = *sample;
  }
}

void LiveJob::follow(Backend& backend, const JobRecord& job) {
  if (std::tie(job.id, job.submitted, job.restarts) != std::tie(job_.id, job_.submitted, job_.restarts) ||
      files_.size() != job.allocation.size()) {
    files_.clear();
    for (const NodeShare& share : job.allocation)
      files_.push_back(
          {.name = share.node, .digest = Digest{static_cast<std::size_t>(detail_)}, .pulse = {share.node}});
  }
  job_ = job;
  for (NodeFile& file : files_) {
    while (!file.is_damaged) {
      const auto piece = backend.read_recording(job, file.name, file.offset);
      file.fault = piece ? std::nullopt : std::optional{piece.error()};
      if (!piece || piece->empty()) break;
      file.offset += std::ssize(*piece);
      const auto fed = file.reader.feed(*piece, [&](const RecordingEntry& entry) { file.take(entry); });
      file.is_damaged = !fed;
      if (!fed) file.fault = fed.error();
    }
  }
}

JobReport LiveJob::report(const Grid& grid) const {
  std::vector<NodeFindings> findings;
  Strings faults;
  for (const NodeFile& file : files_) {
    if (!file.digest.empty()) findings.push_back(file.digest.findings());
    if (file.fault) faults.push_back(describe_fault(file.name, *file.fault));
  }
  return conclude(assemble(job_, std::move(findings), wall_clock()), faults, grid);
}

std::vector<GpuPulse> LiveJob::gpus() const {
  std::vector<GpuPulse> all;
  for (const NodeFile& file : files_) {
    for (const auto& [number, gpu] : file.gpus) all.push_back(gpu);
  }
  return all;
}

std::vector<NodePulse> LiveJob::nodes() const {
  std::vector<NodePulse> all;
  for (const NodeFile& file : files_) {
    if (!file.pulse.busy_cpus.empty()) all.push_back(file.pulse);
  }
  return all;
}

}  // namespace stoker
