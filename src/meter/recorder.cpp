#include "meter/recorder.h"

#include <sys/utsname.h>

#include <cmath>

#include "base/console.h"
#include "base/files.h"
#include "base/identity.h"
#include "meter/sysfs.h"

namespace stoker {
namespace {

constexpr Millis kSensorPatience = 1s;
// Some hours of samples, kept while the disk is full.
constexpr std::size_t kMaxUnwrittenBytes = 1 << 20;

std::string cpu_model() {
  const std::string first_cpu = read_file("/proc/cpuinfo", 0).value_or("");
  return std::string{trim(cut(labelled(first_cpu, "model name"), ':').after.value_or(""))};
}

std::string system_name() {
  utsname system{};
  uname(&system);
  return fmt::format("{}-{}-{}", system.sysname, system.release, system.machine);
}

Millis since(Steady::time_point then) { return std::chrono::floor<Millis>(Steady::now() - then); }

}  // namespace

RecorderPlan::Node held_node(const JobRecord& job, const NodeShare& share, const std::string& folder,
                             Millis interval) {
  return {fmt::format("{}/{}{}", folder, share.node, kRecordingSuffix),
          {.name = share.node,
           .is_virtual = share.is_virtual,
           .started = wall_clock(),
           .interval = interval,
           .cpus = static_cast<int>(share.cpus.size()),
           .memory_bytes = share.memory * kBytesPerMiB,
           .is_held = true,
           .job = job.id,
           .job_name = job.request.name}};
}

Recorder::Recorder(RecorderPlan plan)
    : origin_(plan.started.value_or(Steady::now())),
      awaits_baseline_(!plan.started),
      slurm_job_(std::move(plan.slurm_job)),
      tree_(slurm_job_ ? ProcessTree{[this](pid_t pid) { return slurm_job_->has(pid); }}
                       : ProcessTree{plan.root}) {
  if (plan.sensors) {
    plan.sensors->origin = origin_;
    sensors_.emplace(*std::move(plan.sensors));
  }
  const std::string model = cpu_model();
  // Not by the name service, which may be a network away, unless there is no other way.
  const std::string user = variable("USER") ? *variable("USER") : user_name(getuid());
  for (RecorderPlan::Node& node : plan.nodes) {
    node.origin.cpu_model = model;
    node.origin.system = system_name();
    node.origin.user = user;
    tracks_.push_back({std::move(node)});
    if (plan.resumes) resume(tracks_.back());
  }
}

// Writing the entries again brings the writer to where it was, and shows where a torn one begins.
void Recorder::resume(Track& track) {
  const auto bytes = read_file(track.node.file);
  if (!bytes) return;
  std::string whole;
  std::ignore = RecordingReader{}.feed(*bytes, [&](const RecordingEntry& entry) {
    track.writer.append(entry, whole);
    track.digest.add(entry);
    track.resumption.learn(entry);
    if (const auto* sample = std::get_if<ProcessSample>(&entry)) track.last = *sample;
  });
  std::ignore = truncate(track.node.file.c_str(), std::ssize(whole));
  if (track.digest.empty()) return;
  peak_memory_ = std::max(peak_memory_, track.digest.findings().node.memory_peak_bytes.value_or(0));
  note(track, RecordedNote{"The meter was killed and started again, so some samples may be missing."});
}

std::vector<ProcessSample> Recorder::count(std::span<TaskUse> tasks, std::span<const Usage> ended,
                                           Millis at) const {
  std::vector<Usage> by_node{ended.begin(), ended.end()};
  by_node.resize(tracks_.size());
  add_usage(by_node.front(), tree_.departed());
  std::vector<ProcessSample> samples(tracks_.size());
  std::map<pid_t, TaskUse*> task_of;
  for (TaskUse& task : tasks) {
    task.usage = {};
    task_of[task.pid] = &task;
  }
  for (const ProcessTree::Member& member : tree_.members()) {
    // An orphan is known by its session, which its task leads. One that left that too goes to the first node.
    TaskUse*& task = task_of[member.process.id.pid];
    if (task == nullptr) task = task_of[member.process.parent];
    if (task == nullptr) task = task_of[member.process.session];
    const int node = task != nullptr ? task->node : 0;
    add_usage(by_node.at(node), member.usage);
    samples.at(node).memory_bytes += member.memory_bytes();
    if (task == nullptr) continue;
    add_usage(task->usage, member.usage);
    task->usage.peak_memory_bytes += member.memory_bytes();
  }
  if (const auto counted = slurm_job_ ? slurm_job_->cpu_time() : std::nullopt)
    std::tie(by_node.front().user_cpu, by_node.front().system_cpu) =
        std::tie(counted->user_cpu, counted->system_cpu);
  // A process that exits during a sweep may be missed by it, but counters do not fall.
  for (std::size_t node = 0; node < samples.size(); ++node) {
    const ProcessSample& last = tracks_[node].last;
    const Usage& used = by_node[node];
    samples[node] = {at,
                     std::max(used.user_cpu, last.user_cpu),
                     std::max(used.system_cpu, last.system_cpu),
                     samples[node].memory_bytes,
                     std::max(used.read_bytes, last.read_bytes),
                     std::max(used.written_bytes, last.written_bytes)};
  }
  return samples;
}

Usage Recorder::sample(std::span<TaskUse> tasks, std::span<const Usage> ended, std::optional<End> end) {
  Millis at = end ? std::chrono::floor<Millis>(end->at - origin_) : since(origin_);
  tree_.refresh();
  const auto is_real = [](const Track& track) { return !track.node.origin.is_virtual; };
  const auto real = static_cast<std::size_t>(std::ranges::find_if(tracks_, is_real) - tracks_.begin());
  // Before the weighing, which is slow: shares of a meter compare the job's CPU time with the machine's.
  std::vector<RecordingEntry> readings;
  if (sensors_) readings = sensors_->read(count(tasks, ended, at).at(real), Steady::now() + kSensorPatience);
  std::ranges::fill(gpu_percents_, std::nullopt);
  for (const RecordingEntry& entry : readings) {
    const auto* gpu = std::get_if<GpuSample>(&entry);
    if (gpu == nullptr) continue;
    if (gpu->number >= std::ssize(gpu_percents_)) gpu_percents_.resize(gpu->number + 1);
    gpu_percents_[gpu->number] = gpu->utilization_percent;
  }
  if (std::exchange(awaits_baseline_, false)) {
    at = lead_ = since(origin_);
    for (Track& track : tracks_) track.node.origin.started = wall_clock();
  }
  if (!end) tree_.weigh_if_affordable();

  const std::vector<ProcessSample> samples = count(tasks, ended, at);
  std::int64_t memory = 0;
  for (std::size_t node = 0; node < tracks_.size(); ++node) {
    Track& track = tracks_[node];
    const ProcessSample& sample = track.last = samples[node];
    const std::int64_t largest =
        node < ended.size() ? ended[node].peak_memory_bytes : tree_.departed().peak_memory_bytes;
    memory += sample.memory_bytes;
    // A virtual node has no file until something has run on it.
    if (track.digest.empty() && node != 0 && node != real && sample.memory_bytes == 0 && largest == 0)
      continue;
    if (track.digest.empty()) note(track, track.node.origin);
    note(track, sample);
    if (node == real) {
      for (const RecordingEntry& entry : readings) note(track, entry);
    }
    if (end) note(track, RecordedEnd{at, end->exit, largest});
    flush(track);
  }
  peak_memory_ = std::max(peak_memory_, memory);
  return summary();
}

bool Recorder::has_tasks() {
  tree_.refresh();
  return std::ranges::any_of(tree_.members(), [](const ProcessTree::Member& member) {
    return !member.process.is_zombie &&
           read_process(member.process.parent).value_or(Process{}).name == kStepDaemon;
  });
}

void Recorder::note(Track& track, RecordingEntry entry) {
  std::visit(
      [&](auto& content) {
        if constexpr (requires { content.at; }) content.at -= lead_;
      },
      entry);
  track.resumption.carry_on(entry);
  track.digest.add(entry);
  // An entry that is left out is no part of what later ones are written against.
  const bool is_sample = !std::holds_alternative<RecordedEnd>(entry);
  if (!is_sample || track.unwritten.size() < kMaxUnwrittenBytes)
    track.writer.append(std::move(entry), track.unwritten);
}

// The file is opened each time, since NFS shows other machines only what has been closed.
void Recorder::flush(Track& track) {
  const std::string& path = track.node.file;
  auto file = open_log(path, false);
  while (file && !track.unwritten.empty()) {
    const ssize_t written = write(file->get(), track.unwritten.data(), track.unwritten.size());
    if (written > 0) {
      track.unwritten.erase(0, written);
    } else {
      file = fail_errno("cannot write {}", path);
    }
  }
  if (!file && !std::exchange(track.has_failed, true))
    remark("warning: {}. The recording may stop short, but the command goes on.", file.error().message);
}

Usage Recorder::summary() const {
  Usage usage{.peak_memory_bytes = peak_memory_};
  Energy energy;
  bool has_sensor = false;
  bool lacks_gpu = false;
  for (const Track& track : tracks_) {
    if (track.digest.empty()) continue;
    const ProcessSample& last = track.last;
    add_usage(usage, {last.user_cpu, last.system_cpu, 0, last.read_bytes, last.written_bytes});
    const NodeFindings found = track.digest.findings();
    (energy += found.node.cpu_energy) += found.node.memory_energy;
    has_sensor = has_sensor || found.has_host_meter;
    double percent = 0;
    for (const GpuReport& gpu : found.gpus) {
      energy += gpu.energy;
      has_sensor = has_sensor || gpu.energy.is_known();
      lacks_gpu = lacks_gpu || !gpu.energy.is_known();
      if (gpu.utilization_percent)
        usage.gpu_utilization_percent = std::lround(percent += *gpu.utilization_percent);
      if (gpu.memory_peak_bytes)
        usage.gpu_memory_bytes = usage.gpu_memory_bytes.value_or(0) + *gpu.memory_peak_bytes;
    }
  }
  // Slurm's fields have no room to say that a figure is only a model's, or only a part.
  if (has_sensor && !lacks_gpu) usage.joules = std::llround(energy.joules);
  return usage;
}

}  // namespace stoker
