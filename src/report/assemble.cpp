#include "report/assemble.h"

#include "base/identity.h"
#include "model/sizes.h"
#include "report/figures.h"
#include "slurm/job_ids.h"

namespace stoker {
namespace {

void delay_traces(NodeFindings& found, double seconds) {
  NodeReport& node = found.node;
  for (Trace* trace : {&node.busy_cpus, &node.memory, &node.reading, &node.writing}) trace->delay(seconds);
  for (GpuReport& gpu : found.gpus) {
    for (Trace* trace : {&gpu.utilization, &gpu.memory, &gpu.power}) trace->delay(seconds);
  }
}

// Returns the node's energy.
Energy add_node(JobReport& report, NodeFindings& found, bool is_one_of_several) {
  const NodeReport& node = found.node;
  if (!contains(report.nodes, node.name, &NodeReport::name)) report.cpus += node.cpus;
  for (const auto count : {&HostFigures::memory_requested_bytes, &HostFigures::memory_peak_bytes,
                           &HostFigures::read_bytes, &HostFigures::written_bytes})
    add_known(report.*count, node.*count);
  add_known(report.cpu_time, node.cpu_time);
  report.cpu_energy += node.cpu_energy;
  report.memory_energy += node.memory_energy;
  Energy energy = sum_gpu_energy(found.gpus, found.gpu_origins);
  report.gpu_energy += energy;
  (energy += node.cpu_energy) += node.memory_energy;
  for (const std::string& note : found.notes) {
    const std::string text = is_one_of_several ? fmt::format("{}: {}", node.name, note) : note;
    if (!contains(report.notes, text)) report.notes.push_back(text);
  }
  std::ranges::move(found.gpus, std::back_inserter(report.gpus));
  report.nodes.push_back(std::move(found.node));
  return energy;
}

void add_nodes(JobReport& report, std::vector<NodeFindings>& nodes) {
  for (NodeFindings& found : nodes) {
    const Energy energy = add_node(report, found, nodes.size() > 1);
    report.metered = std::max(report.metered, found.duration);
    report.total_energy += energy;
    if (energy.is_known()) {
      std::ranges::copy(found.shape.spans(found.origin.started, found.duration, energy.joules),
                        std::back_inserter(report.energy_by_time));
    }
  }
  std::ranges::stable_sort(report.energy_by_time, {}, &EnergySpan::from);
  const auto unread = std::ranges::count_if(
      report.gpus, [](const GpuReport& gpu) { return !gpu.is_virtual && !gpu.energy.is_known(); });
  if (unread == 0 || !report.total_energy.is_known()) return;
  report.gpu_energy.weaken_to(Basis::Estimated);
  report.total_energy.weaken_to(Basis::Estimated);
  report.notes.push_back(
      fmt::format("The energy of {} is unknown, and the total lacks it.", counted(unread, "GPU")));
}

// For a node without a file: what a recording would hold that had only the kernel's count at the end.
NodeFindings unrecorded(const JobRecord& job, const NodeShare& share, const std::optional<Usage>& used,
                        Millis age) {
  Digest digest;
  digest.add(RecordedNode{.name = share.node,
                          .is_virtual = share.is_virtual,
                          .started = job.started.value_or(Time{}),
                          .cpus = static_cast<int>(share.cpus.size()),
                          .memory_bytes = share.memory * kBytesPerMiB,
                          .is_held = true});
  if (used) {
    digest.add(ProcessSample{age, used->user_cpu, used->system_cpu, used->peak_memory_bytes, used->read_bytes,
                             used->written_bytes});
    digest.add(RecordedEnd{age, job.exit, used->peak_memory_bytes});
  }
  NodeFindings found = digest.findings();
  found.node.samples = 0;
  return found;
}

// Every GPU that the job held has a line, whether or not a sensor spoke for it.
void add_held_gpus(NodeFindings& found, const NodeShare& share) {
  for (int number = 0; number < std::ssize(share.gpus); ++number) {
    const Gpu& gpu = share.gpus[number].gpu;
    if (contains(found.gpus, number, &GpuReport::number)) continue;
    const auto place =
        std::ranges::lower_bound(found.gpus, number, {}, &GpuReport::number) - found.gpus.begin();
    found.gpus.insert(found.gpus.begin() + place, {share.node, number, gpu.uuid,
                                                   gpu.model.empty() ? gpu.type : gpu.model, gpu.is_virtual});
    found.gpu_origins.insert(found.gpu_origins.begin() + place, RecordedGpu{.number = number});
  }
}

std::vector<NodeFindings> complete(const JobRecord& job, std::vector<NodeFindings> recorded, Time now) {
  const Millis age = job.ended.value_or(now) - job.started.value_or(now);
  std::map<std::string, NodeFindings*> by_name;
  for (NodeFindings& found : recorded) by_name[found.node.name] = &found;
  std::vector<NodeFindings> nodes;
  for (const NodeShare& share : job.allocation) {
    // Beside nodes that have files, a virtual one has none because nothing ran on it.
    const bool was_unused = share.is_virtual && (!recorded.empty() || (job.usage && !nodes.empty()));
    const std::optional<Usage> used = was_unused ? Usage{} : recorded.empty() ? job.usage : std::nullopt;
    const auto found = by_name.find(share.node);
    nodes.push_back(found != by_name.end() ? std::move(*found->second) : unrecorded(job, share, used, age));
    add_held_gpus(nodes.back(), share);
  }
  return nodes;
}

void note_shortfall(JobReport& report, bool has_recording, bool is_cut) {
  if (!has_recording && report.elapsed > 2s)
    report.notes.emplace_back("The job has no recording, so only the kernel's totals are known.");
  if (!is_cut || report.elapsed - report.metered <= report.elapsed / 100) return;
  report.notes.push_back(
      fmt::format("The recording stops after {}, and the energy is that of this part only.",
                  human_duration(report.metered)));
  for (Energy* energy : {&report.cpu_energy, &report.memory_energy, &report.gpu_energy, &report.total_energy})
    energy->weaken_to(Basis::Estimated);
  for (GpuReport& gpu : report.gpus) gpu.energy.weaken_to(Basis::Estimated);
}

// Ranks that were each recorded saw the same GPUs. The one that watched longest speaks for them.
void drop_repeated_gpus(std::vector<NodeFindings>& nodes) {
  std::map<std::pair<std::string, std::string>, const NodeFindings*> witness;
  const auto key = [](const NodeFindings& found, const RecordedGpu& gpu) {
    return std::pair{found.node.name, gpu.uuid + gpu.pci_address};
  };
  for (const NodeFindings& found : nodes) {
    for (const RecordedGpu& gpu : found.gpu_origins) {
      const NodeFindings*& best = witness[key(found, gpu)];
      if (best == nullptr || found.duration > best->duration) best = &found;
    }
  }
  for (NodeFindings& found : nodes) {
    for (auto i = std::ssize(found.gpus) - 1; i >= 0; --i) {
      if (witness[key(found, found.gpu_origins[i])] == &found) continue;
      found.gpus.erase(found.gpus.begin() + i);
      found.gpu_origins.erase(found.gpu_origins.begin() + i);
    }
  }
  std::map<std::string, int> counts;
  for (NodeFindings& found : nodes) {
    for (GpuReport& gpu : found.gpus) gpu.number = counts[gpu.node]++;
  }
}

}  // namespace

JobReport assemble(const JobRecord& job, std::vector<NodeFindings> nodes, Time now) {
  JobReport report;
  report.job = job;
  report.id = job.id;
  report.label = format_job_id(job);
  report.name = job.request.name;
  report.user = user_name(job.uid);
  report.account = job.request.account;
  report.state = job.state;
  if (!job.started || job.reason == Reason::JobLaunchFailure) {
    report.cpus = job.requested.cpus;
    report.memory_requested_bytes = job.requested.memory * kBytesPerMiB;
    return report;
  }
  report.started = job.started;
  report.elapsed = job.elapsed(now);
  if (job.ended && job.state != JobState::NodeFail) report.exit = job.exit;
  report.billing = job.billing.value_or(totals(job.allocation).cpus);

  const bool has_recording = !nodes.empty();
  const bool is_cut = job.ended && contains(nodes, std::nullopt, &NodeFindings::exit);
  nodes = complete(job, std::move(nodes), now);
  add_nodes(report, nodes);
  note_shortfall(report, has_recording, is_cut);
  if (job.restarts > 0) {
    report.notes.push_back(
        fmt::format("This is the job's last run only. `stoker report --since` counts the {} before it too.",
                    counted(job.restarts, "run")));
  }
  if (job.usage) {
    report.metered = report.elapsed;
    report.cpu_time = job.usage->cpu();
    report.memory_peak_bytes = job.usage->peak_memory_bytes;
    report.read_bytes = job.usage->read_bytes;
    report.written_bytes = job.usage->written_bytes;
  }
  return report;
}

JobReport assemble(std::string label, std::vector<NodeFindings> nodes) {
  JobReport report;
  report.label = std::move(label);
  if (nodes.empty()) {
    report.notes.emplace_back("The recording holds no samples.");
    return report;
  }
  const RecordedNode first =
      std::ranges::min(nodes, {}, [](const NodeFindings& found) { return found.origin.started; }).origin;
  report.id = first.job;
  report.name = first.job_name;
  report.user = first.user;
  report.started = first.started;
  ExitStatus worst;
  for (NodeFindings& found : nodes) {
    const Millis delay = found.origin.started - first.started;
    delay_traces(found, as_seconds(delay));
    report.elapsed = std::max(report.elapsed, delay + found.duration);
    if (found.exit && found.exit->shell_code() > worst.shell_code()) worst = *found.exit;
  }
  if (!contains(nodes, std::nullopt, &NodeFindings::exit)) {
    report.exit = worst;
    report.state = worst.succeeded() ? JobState::Completed : JobState::Failed;
  }
  drop_repeated_gpus(nodes);
  add_nodes(report, nodes);
  report.metered = report.elapsed;
  return report;
}

}  // namespace stoker
