#include "view/top/graphs.h"

#include <array>
#include <cmath>

#include "model/sizes.h"
#include "report/cells.h"
#include "report/facts.h"

namespace stoker::top {
namespace {

using Readings = std::vector<std::optional<double>>;

constexpr int kLevels = 8;  // in a row
constexpr int kLeastNameCells = 6;
constexpr int kMostNameCells = 18;
constexpr int kShortestTall = 3;
constexpr int kTallest = 8;

struct Gauge {
  std::string_view heading;
  Style style;
  int figure_cells;
  std::optional<std::int64_t> GpuSample::*reading;
  std::optional<std::int64_t> (*full)(const RecordedGpu&);
  std::string (*figure)(std::int64_t);
};

constexpr auto kGauges = std::to_array<Gauge>({
    {"USE", Style::Use, 4, &GpuSample::utilization_percent,
     [](const RecordedGpu&) { return std::optional<std::int64_t>{100}; },
     [](std::int64_t percent) { return fmt::format("{}%", percent); }},
    {"MEMORY", Style::Memory, 9, &GpuSample::memory_bytes,
     [](const RecordedGpu& gpu) { return gpu.memory_bytes; }, human_bytes},
    {"POWER", Style::Power, 7, &GpuSample::milliwatts,
     [](const RecordedGpu& gpu) { return gpu.power_limit_milliwatts; },
     [](std::int64_t milliwatts) { return fmt::format("{} W", (milliwatts + 500) / 1000); }},
});

std::string gpu_label(const GpuPulse& gpu, const CloseUp& job) {
  return job.gpus.front().node != job.gpus.back().node ? fmt::format("{}:{}", gpu.node, gpu.gpu.number)
                                                       : fmt::format("GPU {}", gpu.gpu.number);
}

// With the blanks after it.
int cells_of_gauge(const Gauge& gauge, const GraphPlan& plan) {
  return plan.cells + 2 + (plan.height == 1 ? gauge.figure_cells + 1 : 0);
}

// What nvidia-smi would have been asked for besides.
Strings gpu_facts(const GpuPulse& gpu) {
  // Of "NVIDIA H100 80GB HBM3", the word that tells it from others.
  const Strings name = words(gpu.gpu.model);
  const auto kind = std::ranges::find_if(
      name, [](const std::string& word) { return word.find_first_of(kDigits) != std::string::npos; });
  Strings facts{kind != name.end() ? *kind : gpu.gpu.model};
  if (gpu.samples.empty()) return facts;
  const GpuSample& last = gpu.samples.back();
  const bool is_throttled = (last.throttles.value_or(0) & (kThrottleHeat | kThrottleHardware)) != 0;
  if (last.celsius) facts.push_back(fmt::format("{} C{}", *last.celsius, is_throttled ? " slow" : ""));
  return facts;
}

void add_gauge(std::span<Line> lines, const GpuPulse& gpu, const Gauge& gauge, const GraphPlan& plan,
               const Look& look) {
  Readings readings;
  double highest = 0;
  for (const GpuSample& sample : gpu.samples) {
    readings.emplace_back(sample.*gauge.reading);
    highest = std::max(highest, readings.back().value_or(0));
  }
  const auto full = gauge.full(gpu.gpu);
  const Strings rows = graph(readings, full ? static_cast<double>(*full) : highest, plan.cells,
                             std::max(plan.height - 1, 1), look);
  const bool is_known = !readings.empty() && readings.back();
  const std::string latest = is_known ? gauge.figure(*(gpu.samples.back().*gauge.reading)) : "?";
  const int end = lines[0].cells() + cells_of_gauge(gauge, plan);
  if (plan.height == 1) {
    lines[0].add(rows[0], gauge.style).add(" ").add(latest);
  } else {
    lines[0].add(latest, Style::Strong);
    const std::string scale = full && gauge.style != Style::Use ? " of " + gauge.figure(*full) : "";
    if (lines[0].cells() + std::ssize(scale) < end) lines[0].add(scale, Style::Faint);
    for (std::size_t i = 0; i < rows.size(); ++i) lines[i + 1].add(rows[i], gauge.style);
  }
  for (Line& line : lines) line.fill_to(end);
}

Line cpu_line(std::string_view label, std::span<const NodePulse> nodes, const HostFigures& asked,
              const GraphPlan& plan, const Look& look) {
  // Nodes sample at the same pace, so their latest readings belong together.
  Readings busy;
  std::int64_t memory = 0;
  for (const NodePulse& node : nodes) {
    busy.resize(std::max(busy.size(), node.busy_cpus.size()), 0.0);
    std::transform(node.busy_cpus.rbegin(), node.busy_cpus.rend(), busy.begin(), busy.begin(),
                   [](double more, std::optional<double> sum) { return sum.value_or(0) + more; });
    memory += node.memory_bytes;
  }
  std::ranges::reverse(busy);
  return Line{" "}
      .left(label, plan.name_cells, Style::Faint)
      .add(graph(busy, asked.cpus, plan.cells, 1, look).front(), Style::Use)
      .add(fmt::format(" {:.1f} of {} busy", busy.back().value_or(0), asked.cpus))
      .add("   Memory ", Style::Faint)
      .add(human_bytes(memory) +
           (asked.memory_requested_bytes > 0 ? " of " + human_bytes(*asked.memory_requested_bytes) : ""));
}

}  // namespace

Strings graph(std::span<const std::optional<double>> readings, double full, int columns, int rows,
              const Look& look) {
  constexpr std::array kBlocks{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  constexpr std::array kAscii{" ", "_", ".", ",", "-", "=", "+", "*", "#"};
  readings = readings.last(std::min<std::size_t>(readings.size(), columns));
  Strings lines(rows, std::string(columns - readings.size(), ' '));
  for (const std::optional<double>& reading : readings) {
    const double share = full > 0 ? std::clamp(reading.value_or(0) / full, 0.0, 1.0) : 0;
    // A reading of nothing has the lowest mark, and so differs from none.
    const int level = reading ? 1 + static_cast<int>(std::lround(share * (rows * kLevels - 1))) : 0;
    for (int row = 0; row < rows; ++row)
      lines[row] +=
          (look.ascii ? kAscii : kBlocks).at(std::clamp(level - (rows - 1 - row) * kLevels, 0, kLevels));
  }
  return lines;
}

GraphPlan plan_graphs(const CloseUp& job, int columns, int rows, bool by_node) {
  const int each = (rows - 1) / std::max(static_cast<int>(job.gpus.size()), 1);
  GraphPlan plan{.name_cells = kLeastNameCells,
                 .height = each < kShortestTall || job.gpus.empty() ? 1 : std::min(each, kTallest),
                 .by_node = by_node && job.nodes.size() > 1};
  const auto make_room_for = [&](std::string_view name) {
    plan.name_cells =
        std::clamp(static_cast<int>(cells_of(printable(name))), plan.name_cells, kMostNameCells);
  };
  for (const GpuPulse& gpu : job.gpus) {
    make_room_for(gpu_label(gpu, job));
    if (plan.height > 1) std::ranges::for_each(gpu_facts(gpu), make_room_for);
  }
  for (const NodePulse& node : job.nodes) make_room_for(plan.by_node ? node.node : "");
  int room = columns - plan.name_cells - 1;
  for (const Gauge& gauge : kGauges) room -= cells_of_gauge(gauge, plan);
  plan.cells = std::max(room / static_cast<int>(kGauges.size()), 1);
  return plan;
}

Lines gpu_graphs(const CloseUp& job, const GraphPlan& plan, const Look& look) {
  if (job.gpus.empty()) return {};
  Lines lines{Line{}.fill_to(plan.name_cells + 2)};
  for (const Gauge& gauge : kGauges)
    lines.back().left(gauge.heading, cells_of_gauge(gauge, plan) - 1, Style::Faint);
  for (const GpuPulse& gpu : job.gpus) {
    const Strings facts = gpu_facts(gpu);
    lines.push_back(Line{" "}.left(gpu_label(gpu, job), plan.name_cells));
    for (std::size_t i = 0; std::cmp_less(i + 1, plan.height); ++i)
      lines.push_back(Line{" "}.left(i < facts.size() ? facts[i] : "", plan.name_cells, Style::Faint));
    for (const Gauge& gauge : kGauges) add_gauge(std::span{lines}.last(plan.height), gpu, gauge, plan, look);
  }
  return lines;
}

Lines cpu_graphs(const CloseUp& job, const GraphPlan& plan, const Look& look) {
  if (job.nodes.empty() || !job.report || is_finished(job.report->state.value_or(JobState::Running)))
    return {};
  if (!plan.by_node) return {cpu_line("CPU", job.nodes, *job.report, plan, look)};
  Lines lines;
  for (const NodePulse& node : job.nodes) {
    const auto figures = std::ranges::find(job.report->nodes, node.node, &NodeReport::name);
    if (figures != job.report->nodes.end())
      lines.push_back(cpu_line(node.node, {&node, 1}, *figures, plan, look));
  }
  return lines;
}

}  // namespace stoker::top
