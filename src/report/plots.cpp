#include "report/plots.h"

#include <array>
#include <cmath>
#include <set>

#include "model/sizes.h"
#include "report/facts.h"

namespace stoker {
namespace {

using Point = Trace::Point;
using Line = std::vector<Stretch>;

// Okabe and Ito's, which colour-blind readers tell apart. Their yellow is too faint on white: wine stands in.
constexpr std::array<Colour, kMostLines> kPalette{{{0x0072B2, 0x3D95E0},
                                                   {0xE69F00, 0xE69F00},
                                                   {0x009E73, 0x1FBF92},
                                                   {0xCC79A7, 0xDB8FBA},
                                                   {0x56B4E9, 0x9AD8FA},
                                                   {0xD55E00, 0xF0702A},
                                                   {0x882255, 0xF0E442},
                                                   {0x222222, 0xE8E8E8}}};
constexpr Colour kCrowdColour{0x4A5560, 0xB4BEC8};
constexpr Colour kLeastBusyColour = kPalette[5];
constexpr Colour kBusiestColour = kPalette[0];

// Breaks the trace where a wait is far longer than those around it. A change of the sampling rate is no
// break, so there must be short waits on both sides.
Line line_of(const Trace& trace) {
  const std::vector<Point>& points = trace.points();
  const auto wait = [&](std::size_t i) { return points[i].seconds - points[i - 1].seconds; };
  Line line;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const bool breaks = i >= 3 && i + 2 < points.size() &&
                        wait(i) > 5 * std::max({wait(i - 2), wait(i - 1), wait(i + 1), wait(i + 2)});
    if (i == 0 || breaks) line.emplace_back();
    line.back().push_back(points[i]);
  }
  return line;
}

std::size_t size_of(const Line& line) {
  std::size_t size = 0;
  for (const Stretch& stretch : line) size += stretch.size();
  return size;
}

// Equal parts of the job's time.
struct Slots {
  double seconds;
  std::size_t count;

  std::size_t of(const Point& point) const {
    return static_cast<std::size_t>(std::clamp(point.seconds / seconds * count, 0.0, count - 1.0));
  }
  double middle(std::size_t slot) const { return (slot + 0.5) * seconds / count; }
};

// Leaves a point a slot. A break too brief to hold a slot of its own closes.
Line merged(const Line& line, const Slots& slots) {
  Line fewer;
  for (const Stretch& stretch : line) {
    if (fewer.empty() || slots.of(stretch.front()) > slots.of(fewer.back().back()) + 1) fewer.emplace_back();
    Stretch& last = fewer.back();
    for (const Point& point : stretch) {
      if (last.empty() || slots.of(point) > slots.of(last.back())) {
        last.push_back(point);
      } else {
        last.back().merge(point);
      }
    }
  }
  return fewer;
}

// Calls `visit` with the line's point in each slot that it crosses.
void for_each_slot(const Line& line, const Slots& slots, auto visit) {
  for (const Stretch& stretch : merged(line, slots)) {
    for (std::size_t i = 0; i < stretch.size(); ++i) {
      const Point& from = stretch[i];
      const Point& to = stretch[std::min(i + 1, stretch.size() - 1)];
      visit(slots.of(from), from);
      for (std::size_t slot = slots.of(from) + 1; slot < slots.of(to); ++slot) {
        const double seconds = slots.middle(slot);
        const double value =
            std::lerp(from.mean, to.mean, (seconds - from.seconds) / (to.seconds - from.seconds));
        visit(slot, Point{seconds, value, value, value});
      }
    }
  }
}

enum class Combination { Mean, Sum };

// One line for traces that do not share their times.
Line combined(const std::vector<const Trace*>& traces, Combination how, double seconds) {
  if (traces.size() == 1) return line_of(*traces.front());
  Slots slots{seconds, 1};
  for (const Trace* trace : traces) slots.count = std::max(slots.count, trace->points().size());

  std::vector<std::optional<Point>> all(slots.count);
  for (const Trace* trace : traces) {
    for_each_slot(line_of(*trace), slots, [&](std::size_t slot, Point point) {
      point.samples = 1;
      if (all[slot]) return all[slot]->merge(point);
      all[slot] = point;
    });
  }

  Line line;
  for (std::size_t slot = 0; slot < all.size(); ++slot) {
    if (!all[slot]) continue;
    if (slot == 0 || !all[slot - 1]) line.emplace_back();
    Point point = *all[slot];
    // The parts' peaks need not coincide, so a sum has no range of its own.
    if (how == Combination::Sum) point.low = point.high = point.mean *= point.samples;
    point.samples = 1;
    line.back().push_back(point);
  }
  return line;
}

// Over time, as samples come faster at first.
std::optional<double> mean_of(const Trace& trace) {
  if (trace.empty()) return std::nullopt;
  double area = 0;
  double before = 0;
  for (const Point& point : trace.points())
    area += point.mean * (point.seconds - std::exchange(before, point.seconds));
  return before > 0 ? area / before : trace.points().back().mean;
}

// A GPU or a node.
template <class Report>
struct Member {
  const Report* report;
  std::string name;
  std::optional<double> activity;
  std::optional<Colour> colour;  // only if it gets a line of its own
};

template <class Report>
struct Group {
  Plot::Subject subject;
  std::string_view noun;
  std::vector<Member<Report>> members;

  bool is_crowd() const { return members.size() > kMostLines; }

  // Once for all plots, so that a colour means the same in each.
  void choose_lines() {
    if (!is_crowd()) {
      for (std::size_t i = 0; i < members.size(); ++i) members[i].colour = kPalette.at(i);
      return;
    }
    Member<Report>* least = nullptr;
    Member<Report>* most = nullptr;
    for (Member<Report>& member : members) {
      if (!member.activity) continue;
      if (!least || member.activity < least->activity) least = &member;
      if (!most || member.activity > most->activity) most = &member;
    }
    if (least == most) return;
    least->name += " (least busy)";
    least->colour = kLeastBusyColour;
    most->name += " (busiest)";
    most->colour = kBusiestColour;
  }

  std::vector<const Trace*> traces(Trace Report::*trace) const {
    std::vector<const Trace*> found;
    for (const Member<Report>& member : members)
      if (!(member.report->*trace).empty()) found.push_back(&(member.report->*trace));
    return found;
  }

  Plot plot(std::string title, std::string quantity, Trace Report::*trace, double seconds) const {
    Plot plot{subject, std::move(title), std::move(quantity)};
    if (const auto all = traces(trace); is_crowd() && !all.empty()) {
      plot.series.push_back({"Mean and range of " + counted(std::ssize(all), noun), kCrowdColour,
                             combined(all, Combination::Mean, seconds)});
    }
    for (const auto& [report, name, activity, colour] : members)
      if (colour && !(report->*trace).empty())
        plot.series.push_back({name, *colour, line_of(report->*trace), is_crowd()});
    return plot;
  }

  // The largest that is known. The label says so where they differ.
  template <class Amount>
  std::optional<Ceiling> ceiling(std::string_view label, Amount amount_of,
                                 std::string (*spell)(double)) const {
    std::set<double> amounts;
    for (const Member<Report>& member : members) {
      const std::optional<double> amount = std::invoke(amount_of, *member.report);
      if (amount > 0) amounts.insert(*amount);
    }
    if (amounts.empty()) return std::nullopt;
    const double largest = *amounts.rbegin();
    const std::string each = members.size() > 1 ? fmt::format(" per {}", noun) : "";
    return Ceiling{fmt::format("{}: {}{}{}", label, amounts.size() > 1 ? "up to " : "", spell(largest), each),
                   largest};
  }
};

Group<GpuReport> gpus_of(const JobReport& report) {
  Group<GpuReport> gpus{Plot::Subject::Gpus, "GPU"};
  for (const GpuReport& gpu : report.gpus)
    if (!gpu.is_virtual) gpus.members.push_back({&gpu, name_of(gpu, report), mean_of(gpu.utilization)});
  gpus.choose_lines();
  return gpus;
}

Group<NodeReport> nodes_of(const JobReport& report) {
  Group<NodeReport> nodes{Plot::Subject::Nodes, "node"};
  for (const NodeReport& node : report.nodes)
    nodes.members.push_back({&node, node.name, mean_of(node.busy_cpus)});
  nodes.choose_lines();
  return nodes;
}

Plot disk_plot(const Group<NodeReport>& nodes, double seconds) {
  Plot plot{nodes.subject, nodes.members.size() > 1 ? "Disk I/O of all nodes" : "Disk I/O", "Rate"};
  const auto add = [&](const char* name, Colour colour, Trace NodeReport::*trace) {
    if (const auto all = nodes.traces(trace); !all.empty())
      plot.series.push_back({name, colour, combined(all, Combination::Sum, seconds)});
  };
  // From the palette's end, which a job of few nodes does not use for them.
  add("Read", kPalette[6], &NodeReport::reading);
  add("Written", kPalette[4], &NodeReport::writing);
  return plot;
}

// A running job's last sample may be later than its elapsed time.
double seconds_of(const JobReport& report) {
  double seconds = std::chrono::duration<double>{std::max(report.elapsed, 1ms)}.count();
  const auto cover = [&](std::initializer_list<const Trace*> traces) {
    for (const Trace* trace : traces)
      if (!trace->empty()) seconds = std::max(seconds, trace->points().back().seconds);
  };
  for (const GpuReport& gpu : report.gpus) cover({&gpu.utilization, &gpu.memory, &gpu.power});
  for (const NodeReport& node : report.nodes)
    cover({&node.busy_cpus, &node.memory, &node.reading, &node.writing});
  return seconds;
}

double peak_of(const Plot& plot) {
  double peak = 0;
  for (const Series& series : plot.series)
    for (const Stretch& stretch : series.stretches)
      for (const Point& point : stretch) peak = std::max(peak, point.high);
  return peak;
}

std::string caption_of(const std::vector<Plot>& plots, const JobReport& report) {
  if (plots.empty())
    return report.started ? "There are no samples to plot." : "Nothing to plot: the job has not run.";
  const bool has_band = std::ranges::any_of(
      plots, [](const Plot& plot) { return std::ranges::any_of(plot.series, &Series::has_band); });
  return has_band
             ? "Where readings are merged, the line is their mean and the shading spans lowest to highest."
             : "";
}

}  // namespace

bool Series::has_band() const {
  return !is_in_crowd && std::ranges::any_of(stretches, [](const Stretch& stretch) {
    return std::ranges::any_of(stretch, [](const Point& point) { return point.low < point.high; });
  });
}

bool Series::is_sparse() const { return size_of(stretches) <= 20; }

double Plot::band_opacity() const {
  return 0.44 / (1 + std::max<std::ptrdiff_t>(1, std::ranges::count_if(series, &Series::has_band)));
}

Plots plots_of(const JobReport& report, std::size_t most_points) {
  const double seconds = seconds_of(report);
  const Group<GpuReport> gpus = gpus_of(report);
  const Group<NodeReport> nodes = nodes_of(report);
  std::vector<Plot> plots;

  const auto add = [&](Plot plot, std::optional<Ceiling> ceiling, Axis (*axis_up_to)(double)) {
    if (plot.series.empty()) return;
    for (Series& series : plot.series)
      if (size_of(series.stretches) > most_points)
        series.stretches = merged(series.stretches, {seconds, most_points});
    const double peak = peak_of(plot);
    plot.axis = axis_up_to(ceiling && *ceiling->value <= 10 * peak ? std::max(peak, *ceiling->value) : peak);
    if (ceiling && *ceiling->value > plot.axis.end * plot.axis.unit_size * (1 + kRoundingError))
      ceiling = {ceiling->label + " (off the scale)"};
    plot.ceiling = std::move(ceiling);
    plots.push_back(std::move(plot));
  };
  const auto bytes = [](double amount) { return human_bytes(std::llround(amount)); };
  const auto watts = [](double amount) { return fmt::format("{:.0f} W", amount); };
  const auto count = [](double amount) { return fmt::format("{:.0f}", amount); };
  const auto memory_axis = [](double highest) { return bytes_axis(highest, ""); };

  add(gpus.plot("GPU utilisation", "Busy", &GpuReport::utilization, seconds), std::nullopt, [](double) {
    return Axis{"%", 1, 100, 25};
  });
  add(gpus.plot("GPU memory", "In use", &GpuReport::memory, seconds),
      gpus.ceiling("capacity", &GpuReport::memory_bytes, bytes), memory_axis);
  add(gpus.plot("GPU power", "Power", &GpuReport::power, seconds),
      gpus.ceiling("limit", &GpuReport::power_limit_watts, watts),
      [](double highest) { return value_axis(highest, "W"); });
  add(nodes.plot("Busy CPUs", "Busy", &NodeReport::busy_cpus, seconds),
      nodes.ceiling(report.job || report.memory_requested_bytes ? "allocated" : "available",
                    &NodeReport::cpus, count),
      [](double highest) { return value_axis(std::max(highest, 1.0), "CPUs"); });
  add(nodes.plot("Memory", "In use", &NodeReport::memory, seconds),
      nodes.ceiling("requested", &NodeReport::memory_requested_bytes, bytes), memory_axis);
  add(disk_plot(nodes, seconds), std::nullopt, [](double highest) { return bytes_axis(highest, "/s"); });

  std::string caption = caption_of(plots, report);
  return {time_axis(seconds), std::move(plots), std::move(caption)};
}

}  // namespace stoker
