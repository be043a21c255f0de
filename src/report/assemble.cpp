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
}

void note_unread_gpus(JobReport& report) {
  const auto unread = std::ranges::count_if(
      report.gpus, [](const GpuReport& gpu) { return !gpu.is_virtual && !gpu.energy.is_known(); });
  if (unread == 0 || !report.total_energy.is_known()) return;
  report.gpu_energy.weaken_to(Basis::Estimated);
  report.total_energy.weaken_to(Basis::Estimated);
  report.notes.push_back(
      fmt::format("The energy of {} is unknown, and the total lacks it.", counted(unread, "GPU")));
}

// For a node without a file: what a recording would hold that had only the kernel's count at the end.
NodeFindings unrecorded(const JobRecord& job, const NodeShare& share, const Usage* used, Millis age) {
  Digest digest;
  digest.add(RecordedNode{.name = share.node,
                          .is_virtual = share.is_virtual,
                          .started = job.started.value_or(Time{}),
                          .cpus = static_cast<int>(share.cpus.size()),
                          .memory_bytes = share.memory * kBytesPerMiB,
                          .is_held = true});
  if (used != nullptr) {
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
  const Usage nothing;
  std::vector<NodeFindings> nodes;
  for (const NodeShare& share : job.allocation) {
    // Beside nodes that have files, a virtual one has none because nothing ran on it. Where none has, the
    // first stands for all.
    const bool was_unused = recorded.empty() ? job.usage && !nodes.empty() : share.is_virtual;
    const Usage* used = was_unused ? &nothing : recorded.empty() && job.usage ? &*job.usage : nullptr;
    const auto found = by_name.find(share.node);
    nodes.push_back(found != by_name.end() ? std::move(*found->second) : unrecorded(job, share, used, age));
    add_held_gpus(nodes.back(), share);
  }
  return nodes;
}

// `slack` is how far the recording may fall short of the job and still be whole.
void note_shortfall(JobReport& report, Millis slack) {
  if (report.elapsed - report.metered <= std::max(slack, report.elapsed / 100)) return;
  report.notes.push_back(fmt::format("The recording covers only {} of the job, and so does the energy.",
                                     human_duration(report.metered)));
  for (Energy* energy : {&report.cpu_energy, &report.memory_energy, &report.gpu_energy, &report.total_energy})
    energy->weaken_to(Basis::Estimated);
  for (GpuReport& gpu : report.gpus) gpu.energy.weaken_to(Basis::Estimated);
}

// Ranks that were each recorded may have seen the same GPUs. The one that watched longest speaks for each,
// and the node's first file gets them all.
void pool_gpus(std::vector<NodeFindings>& nodes) {
  struct Witness {
    Millis duration{-1};
    GpuReport gpu;
    RecordedGpu origin;
  };
  for (auto first = nodes.begin(), end = first; first != nodes.end(); first = end) {
    end = std::find_if(first, nodes.end(),
                       [&](const NodeFindings& found) { return found.node.name != first->node.name; });
    if (end == first + 1) continue;
    std::map<std::tuple<std::string, int, std::string>, Witness> witnesses;
    for (NodeFindings& found : std::span{first, end}) {
      for (std::size_t i = 0; i < found.gpus.size(); ++i) {
        const RecordedGpu& origin = found.gpu_origins[i];
        Witness& best = witnesses[{origin.pci_address, origin.partition, origin.uuid}];
        if (found.duration > best.duration) best = {found.duration, std::move(found.gpus[i]), origin};
      }
      found.gpus.clear();
      found.gpu_origins.clear();
    }
    for (auto& [key, witness] : witnesses) {
      witness.gpu.number = static_cast<int>(first->gpus.size());
      first->gpus.push_back(std::move(witness.gpu));
      first->gpu_origins.push_back(std::move(witness.origin));
    }
  }
}

// The kernel's count is exact. A real Slurm's comes from samples, and has 0 for what it missed.
void take_usage(JobReport& report, const JobRecord& job, const Usage& usage) {
  report.metered = report.elapsed;
  if (job.site) {
    report.cpu_time = std::max(report.cpu_time.value_or(0ms), usage.cpu());
    if (!report.memory_peak_bytes && usage.peak_memory_bytes > 0)
      report.memory_peak_bytes = usage.peak_memory_bytes;
    return;
  }
  report.cpu_time = usage.cpu();
  report.memory_peak_bytes = usage.peak_memory_bytes;
  report.read_bytes = usage.read_bytes;
  report.written_bytes = usage.written_bytes;
}

void add_site_facts(JobReport& report, const JobRecord& job, const SiteFacts& site, std::size_t recorded) {
  if (recorded == 0) {
    report.notes.push_back(
        fmt::format("The job has no recording, since {}. These are Slurm's figures.", site.recorder_trouble));
    report.read_bytes = report.written_bytes = std::nullopt;
    const Usage usage = job.usage.value_or(Usage{});
    if (usage.gpu_utilization_percent && usage.gpu_memory_bytes) {
      report.notes.push_back(
          fmt::format("Slurm saw at most {}% use and {} of memory, each summed over the GPUs.",
                      *usage.gpu_utilization_percent, human_bytes(*usage.gpu_memory_bytes)));
    }
  } else if (recorded < job.allocation.size()) {
    report.notes.push_back(
        fmt::format("Only {} of the nodes have a recording, since {}. The energy lacks the rest.", recorded,
                    site.recorder_trouble));
    for (Energy* energy : {&report.cpu_energy, &report.memory_energy, &report.total_energy})
      energy->weaken_to(Basis::Estimated);
  }
  if (!site.node_joules || !job.started) return;
  const std::string_view whose = job.allocation.size() == 1 ? "the whole node's" : "the whole nodes'";
  if (recorded > 0) {
    report.notes.push_back(fmt::format("Slurm's own figure, {} J, is {} energy, other jobs' included.",
                                       *site.node_joules, whose));
    return;
  }
  report.notes.push_back(fmt::format("Slurm's energy, {} J, is {}: too high if other jobs ran there too.",
                                     *site.node_joules, whose));
  report.cpu_energy = report.memory_energy = {};
  report.total_energy = {static_cast<double>(*site.node_joules), Basis::Estimated};
  report.energy_by_time = {{*job.started, *job.started + report.elapsed, report.total_energy.joules}};
}

void add_notes(JobReport& report, const JobRecord& job, bool has_recording) {
  if (!has_recording && !job.site && report.elapsed > 2s)
    report.notes.emplace_back("The job has no recording, so only the kernel's totals are known.");
  if (!job.site && job.request.submit_line.starts_with("salloc"))
    report.notes.emplace_back("Only the job's steps count: salloc's own command runs outside it.");
  if (job.suspended_for > report.elapsed / 100)
    report.notes.push_back(fmt::format("The energy includes {} in which the job was suspended.",
                                       human_duration(job.suspended_for)));
  if (job.restarts > 0) {
    report.notes.push_back(
        fmt::format("This is the job's last run only. `stoker report --since` counts the {} before it too.",
                    counted(job.restarts, "run")));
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
  if (job.ended && job.state != JobState::NodeFail && job.state != JobState::Unknown) report.exit = job.exit;
  report.billing = job.billing.value_or(totals(job.allocation).cpus);

  const std::size_t recorded = nodes.size();
  // A job on a real Slurm is timed in seconds, and its recorder starts after it.
  const Millis usual_lead = job.site ? 3s : 0s;
  Millis slack = usual_lead;
  for (NodeFindings& found : nodes) {
    delay_traces(found, in_seconds(std::max(found.origin.started - *job.started - usual_lead, 0ms)));
    if (job.site && job.suspended_for == 0ms) report.elapsed = std::max(report.elapsed, found.duration);
    if (!job.ended)
      slack = found.origin.interval > 0ms ? usual_lead + 3 * found.origin.interval : report.elapsed;
  }
  const bool may_fall_short =
      recorded > 0 && (job.site || contains(nodes, std::nullopt, &NodeFindings::exit));
  nodes = complete(job, std::move(nodes), now);
  add_nodes(report, nodes);
  if (may_fall_short) note_shortfall(report, slack);
  if (job.usage) take_usage(report, job, *job.usage);
  if (job.site) add_site_facts(report, job, *job.site, recorded);
  if (!job.site || !job.site->node_joules || recorded > 0) note_unread_gpus(report);
  add_notes(report, job, recorded > 0);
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
    delay_traces(found, in_seconds(delay));
    report.elapsed = std::max(report.elapsed, delay + found.duration);
    if (found.exit && found.exit->shell_code() > worst.shell_code()) worst = *found.exit;
  }
  if (contains(nodes, kUnknownExit, &NodeFindings::exit)) {
    report.state = JobState::Unknown;
  } else if (!contains(nodes, std::nullopt, &NodeFindings::exit)) {
    report.exit = worst;
    report.state = worst.succeeded() ? JobState::Completed : JobState::Failed;
  }
  pool_gpus(nodes);
  add_nodes(report, nodes);
  note_unread_gpus(report);
  report.metered = report.elapsed;
  return report;
}

}  // namespace stoker
