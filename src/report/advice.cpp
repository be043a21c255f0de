#include "report/advice.h"

#include "base/arithmetic.h"
#include "model/sizes.h"
#include "report/facts.h"
#include "slurm/quantities.h"

namespace stoker {
namespace {

constexpr int kLeastSamples = 8;
// By then a program has got past its imports.
constexpr Minutes kSettled{5};

using Gpus = std::vector<const GpuReport*>;

Gpus watched_gpus(const JobReport& report, const std::function<bool(const GpuReport&)>& test) {
  Gpus gpus;
  for (const GpuReport& gpu : report.gpus) {
    if (gpu.samples >= kLeastSamples && gpu.was_watched() && gpu.utilization_percent && test(gpu))
      gpus.push_back(&gpu);
  }
  return gpus;
}

double use_of(const GpuReport* gpu) { return gpu->utilization_percent.value_or(0); }
bool is_idle(const GpuReport& gpu) { return use_of(&gpu) < 1 && gpu.busy_share < 0.05; }
bool is_used(const GpuReport& gpu) { return !is_idle(gpu); }

std::string names_of(const Gpus& gpus, const JobReport& report) {
  constexpr std::size_t kMostNames = 4;
  if (gpus.size() > kMostNames) return fmt::format("{} of the {} GPUs", gpus.size(), report.gpus.size());
  Strings names;
  for (const GpuReport* gpu : gpus) names.push_back(name_of(*gpu, report));
  return join(names, ", ");
}

std::string directive(std::string_view option, const auto& value) {
  return fmt::format("#SBATCH --{}={}", option, value);
}

// In the form that the job asked in, so that the line replaces its own.
Strings fewer_gpus(const JobReport& report, const Gpus& idle) {
  if (!report.job) return {};
  const Resources& asked = report.job->request.resources;
  std::map<std::string, int> needed;
  for (const GpuReport& gpu : report.gpus) needed[gpu.node] += contains(idle, &gpu) ? 0 : 1;
  int on_one_node = 0;
  for (const auto& [node, count] : needed) on_one_node = std::max(on_one_node, count);
  const std::string type = asked.gpu_type().empty() ? "" : asked.gpu_type() + ":";
  if (asked.gpus) return {directive("gpus", fmt::format("{}{}", type, report.gpus.size() - idle.size()))};
  if (!asked.gpus_per_node || on_one_node >= asked.gpus_per_node->count) return {};
  return {asked.gpus_from_gres ? directive("gres", fmt::format("gpu:{}{}", type, on_one_node))
                               : directive("gpus-per-node", fmt::format("{}{}", type, on_one_node))};
}

std::optional<Advice> idle_gpus(const JobReport& report) {
  const Gpus idle = watched_gpus(report, is_idle);
  if (idle.empty()) return std::nullopt;
  if (idle.size() == report.gpus.size()) {
    return Advice{"idle-gpu", fmt::format("{} idle throughout. Check that the program is built for GPUs and "
                                          "moves its work there, or run it without any.",
                                          idle.size() == 1 ? "The GPU was"
                                                           : fmt::format("All {} GPUs were", idle.size()))};
  }
  return Advice{
      "idle-gpu",
      fmt::format(
          "{} {} idle throughout. Start a process for each GPU, as `stoker launch` does, or take fewer.",
          names_of(idle, report), idle.size() == 1 ? "was" : "were"),
      fewer_gpus(report, idle)};
}

Strings more_cpus(const JobReport& report, const NodeReport& node) {
  if (!report.job) return {};
  const Resources& asked = report.job->request.resources;
  if (asked.exclusive) return {};
  if (asked.cpus_per_gpu) return {directive("cpus-per-gpu", 2 * *asked.cpus_per_gpu)};
  const auto share = std::ranges::find(report.job->allocation, node.name, &NodeShare::node);
  const int tasks = share != report.job->allocation.end() ? std::max(share->tasks, 1) : 1;
  return {directive("cpus-per-task", 2 * std::max(node.cpus / tasks, 1))};
}

std::optional<Advice> starved_gpus(const JobReport& report) {
  for (const NodeReport& node : report.nodes) {
    const double cpu = cpu_efficiency(node, report.metered).value_or(0);
    const Gpus used =
        watched_gpus(report, [&](const GpuReport& gpu) { return gpu.node == node.name && is_used(gpu); });
    // In a short job, a slow start before a busy GPU must not pass for hunger.
    const auto goes_hungry = [&](const GpuReport* gpu) {
      return use_of(gpu) < 70 * (report.elapsed < 4 * kSettled ? gpu->busy_share : 1);
    };
    if (cpu < 0.85 || used.empty() || !std::ranges::all_of(used, goes_hungry)) continue;
    return Advice{
        "starved-gpu",
        fmt::format("The GPU work looks starved by the CPUs: {} on {} ran at {} while no GPU passed {:.0f}%. "
                    "Take more CPUs, and give the data loader as many workers.",
                    counted(node.cpus, "CPU"), node.name, human_share(cpu),
                    use_of(std::ranges::max(used, {}, use_of))),
        more_cpus(report, node)};
  }
  return std::nullopt;
}

// Ranks that wait for one show as idle, or as busy where the wait spins in a kernel. Either way it stands
// apart.
std::optional<Advice> slow_rank(const JobReport& report) {
  Gpus used = watched_gpus(report, is_used);
  if (used.size() < 3) return std::nullopt;
  std::ranges::sort(used, {}, use_of);
  for (const bool is_busiest : {true, false}) {
    const GpuReport* odd = is_busiest ? used.back() : used.front();
    const double low = use_of(used[is_busiest ? 0 : 1]);
    const double high = use_of(used[used.size() - (is_busiest ? 2 : 1)]);
    if (high - low > 15 || std::max(use_of(odd) - high, low - use_of(odd)) < 20) continue;
    return Advice{"slow-rank",
                  fmt::format("{} was {:.0f}% busy and the other {} about {:.0f}%, so its rank may be the "
                              "slow one that all wait for. "
                              "Look at its share of the data, its CPUs, and work that only it does.",
                              name_of(*odd, report), use_of(odd), used.size() - 1, (low + high) / 2)};
  }
  return std::nullopt;
}

std::optional<Advice> throttling(const JobReport& report) {
  const Gpus slowed = watched_gpus(report, [](const GpuReport& gpu) { return gpu.throttled_share >= 0.1; });
  if (slowed.empty()) return std::nullopt;
  const GpuReport* worst = std::ranges::max(slowed, {}, &GpuReport::throttled_share);
  return Advice{
      "throttling",
      fmt::format("{} {} throttled for heat or by the hardware, for {}{} of the time{}. Check the cooling "
                  "and the power supply, or tell "
                  "whoever runs the machine.",
                  names_of(slowed, report), slowed.size() == 1 ? "was" : "were",
                  slowed.size() == 1 ? "" : "up to ", human_share(worst->throttled_share.value_or(0)),
                  worst->peak_celsius ? fmt::format(", and reached {} degrees", *worst->peak_celsius) : "")};
}

// A quarter more than the node used, in a round figure and in the form that the job asked in.
std::string memory_directive(const JobReport& report, const NodeReport& node) {
  const Resources& asked = report.job->request.resources;
  const auto gpus = std::ranges::count(report.gpus, node.name, &GpuReport::node);
  const std::int64_t parts = std::max<std::int64_t>(asked.memory_per_cpu   ? node.cpus
                                                    : asked.memory_per_gpu ? gpus
                                                                           : 1,
                                                    1);
  const MiB size = divide_up(node.memory_peak_bytes.value_or(0) * 5 / 4, parts * kBytesPerMiB);
  const MiB step = size > 1024 ? 1024 : 256;
  return directive(asked.memory_per_cpu   ? "mem-per-cpu"
                   : asked.memory_per_gpu ? "mem-per-gpu"
                                          : "mem",
                   format_memory(std::max<MiB>(divide_up(size, step), 1) * step));
}

std::optional<Advice> memory_request(const JobReport& report) {
  if (!names_memory(report.job->request.resources)) return std::nullopt;
  const auto fill = [](const NodeReport& node) {
    return static_cast<double>(node.memory_peak_bytes.value_or(0)) /
           static_cast<double>(std::max<std::int64_t>(node.memory_requested_bytes.value_or(0), 1));
  };
  const NodeReport& node = *std::ranges::max_element(report.nodes, {}, fill);
  const std::int64_t peak = node.memory_peak_bytes.value_or(0);
  const std::int64_t granted = node.memory_requested_bytes.value_or(0);
  const std::string seen =
      fmt::format("Memory peaked at {} of the {} asked for{}", human_bytes(peak), human_bytes(granted),
                  report.nodes.size() > 1 ? ", on the fullest node" : "");
  if (peak > granted)
    return Advice{"memory-exceeded",
                  seen + ". A cluster would end the job for that.",
                  {memory_directive(report, node)}};
  if (fill(node) > 1.0 / 3 || granted - peak < 1024 * kBytesPerMiB) return std::nullopt;
  return Advice{"memory-over-asked",
                seen + ". With less it may start sooner, and leaves room for others.",
                {memory_directive(report, node)}};
}

std::optional<Advice> time_request(const JobReport& report) {
  const Minutes limit = report.job->request.time_limit.value_or(kUnlimitedTime);
  const Minutes step = report.elapsed > 1h ? 30min : 5min;
  const Minutes enough = step * divide_up(Millis{report.elapsed * 3 / 2 + 1ms}.count(), Millis{step}.count());
  if (report.job->has_default_time_limit || limit == kUnlimitedTime || report.elapsed * 4 > limit ||
      limit - enough < 20min)
    return std::nullopt;
  return Advice{
      "time-over-asked",
      fmt::format("It took {} of the {} asked for. A shorter limit lets it start in gaps between other jobs.",
                  human_duration(report.elapsed), human_duration(limit)),
      {directive("time", format_limit(enough))}};
}

}  // namespace

std::vector<Advice> advice_for(const JobReport& report) {
  std::vector<Advice> advice;
  const auto apply = [&](auto... rules) {
    for (const auto rule : {rules...}) {
      if (auto found = rule(report)) advice.push_back(*std::move(found));
    }
  };
  const bool has_completed = report.state == JobState::Completed;
  // One that failed early, or has just started, has not shown how it works.
  if (has_completed || report.state == JobState::Timeout || report.metered >= kSettled)
    apply(idle_gpus, starved_gpus, slow_rank);
  apply(throttling);
  // A rehearsal does not do the real work, and so does not show what that needs.
  const bool did_the_work =
      report.job && report.job->rehearsal == 0 && !contains(report.gpus, true, &GpuReport::is_virtual);
  if (has_completed && did_the_work && !report.nodes.empty() && report.nodes.front().samples >= kLeastSamples)
    apply(memory_request, time_request);
  return advice;
}

}  // namespace stoker
