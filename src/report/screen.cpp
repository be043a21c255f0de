#include "report/screen.h"

#include <cmath>
#include <numeric>

#include "base/console.h"
#include "model/sizes.h"
#include "report/text_table.h"

namespace stoker {
namespace {

constexpr int kBarWidth = 10;
constexpr std::size_t kSparkWidth = 16;
constexpr int kSamplesForSparks = 4;
constexpr std::size_t kMostGpus = 16;
constexpr std::size_t kMostNodes = 8;
constexpr std::size_t kMaxNameLength = 20;

std::string bar(double share, const Look& look) {
  const auto filled = std::lround(std::clamp(share, 0.0, 1.0) * kBarWidth);
  std::string text;
  for (int cell = 0; cell < kBarWidth; ++cell)
    text += cell < filled ? (look.ascii ? "#" : "█") : (look.ascii ? "." : "░");
  return text;
}

// Each column is the mean of its stretch of the job's time, against `full`. Where readings stop, so does it.
std::string sparkline(const Trace& trace, Millis time, double full, const Look& look) {
  constexpr std::array kBlocks{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  constexpr std::array kAscii{"_", ".", ",", "-", "=", "+", "*", "#"};
  const double step = in_seconds(time) / kSparkWidth;
  const auto& points = trace.points();
  std::string line;
  auto next = points.begin();
  for (std::size_t column = 1; column <= kSparkWidth && next != points.end() && full > 0; ++column) {
    // A sample speaks for the time before it, so a column without one takes the next.
    double sum = 0;
    const auto first = next;
    for (; next != points.end() && next->seconds <= static_cast<double>(column) * step; ++next)
      sum += next->mean;
    const double mean = next == first ? next->mean : sum / static_cast<double>(next - first);
    line += (look.ascii ? kAscii : kBlocks).at(std::lround(std::clamp(mean / full, 0.0, 1.0) * 7));
  }
  return line;
}

double highest(const Trace& trace) {
  return trace.empty() ? 0 : std::ranges::max(trace.points(), {}, &Trace::Point::mean).mean;
}

// Of too many, those at both ends of `rank`, in their own order.
template <class Item, class Rank>
std::vector<std::size_t> extremes(const std::vector<Item>& items, std::size_t most, Rank rank) {
  std::vector<std::size_t> shown(items.size());
  std::iota(shown.begin(), shown.end(), 0);
  if (items.size() <= most) return shown;
  std::ranges::stable_sort(shown, {}, [&](std::size_t i) { return std::invoke(rank, items[i]); });
  const auto half = static_cast<std::ptrdiff_t>(most / 2);
  shown.erase(shown.begin() + half, shown.end() - half);
  std::ranges::sort(shown);
  return shown;
}

std::string section(const Table& table, std::size_t of) {
  std::string text = "\n" + aligned(table, "  ");
  if (table.rows.size() == of) return text;
  return text +
         fmt::format("  These are the least and the most used of {}; --html and --json have all.\n", of);
}

std::string gpu_section(const JobReport& report, const Look& look) {
  if (std::ranges::none_of(report.gpus,
                           [](const GpuReport& gpu) { return gpu.samples > 0 || gpu.energy.is_known(); }))
    return "";
  const Table all = gpu_table(report);
  Table table{{"", "Use", "over time", "Memory", "Power", "Energy"}};
  for (const std::size_t i : extremes(report.gpus, kMostGpus, &GpuReport::utilization_percent)) {
    const Strings& row = all.rows[i];
    table.rows.push_back({row[0], row[2], sparkline(report.gpus[i].utilization, report.metered, 100, look),
                          row[3], row[4], row[6]});
  }
  return section(table, report.gpus.size());
}

std::string node_section(const JobReport& report, const Look& look) {
  if (std::ranges::none_of(report.nodes,
                           [](const NodeReport& node) { return node.samples >= kSamplesForSparks; }))
    return "";
  const Table all = node_table(report);
  Table table{{"", "CPU", "over time", "Memory", "over time"}};
  for (const std::size_t i : extremes(report.nodes, kMostNodes, &NodeReport::cpu_time)) {
    const NodeReport& node = report.nodes[i];
    const Strings& row = all.rows[i];
    table.rows.push_back({row[0], row[2], sparkline(node.busy_cpus, report.metered, node.cpus, look), row[3],
                          sparkline(node.memory, report.metered, highest(node.memory), look)});
  }
  return section(table, report.nodes.size());
}

std::string fact_lines(const JobReport& report, const Look& look) {
  std::string text;
  for (const Fact& fact : facts_of(report)) {
    const std::string label =
        fmt::format("  {:<8} {}", fact.label, fact.share ? bar(*fact.share, look) + " " : "");
    // A path is to be copied whole.
    text += fact.label == "Log" ? label + printable(fact.text) + "\n" : wrapped(label, fact.text);
  }
  return text;
}

std::string advice_lines(const JobReport& report) {
  std::string text;
  for (const Advice& advice : report.advice) {
    text += wrapped("  Advice   ", advice.message);
    for (const std::string& directive : advice.directives)
      text += fmt::format("{:13}{}\n", "", printable(directive));
  }
  for (const std::string& note : report.notes) text += wrapped("  Note     ", note);
  return text.empty() ? text : "\n" + text;
}

std::string share_or_dash(std::optional<double> share) { return share ? human_share(*share) : "-"; }
std::string mass_or_dash(std::optional<double> grams) { return grams ? human_mass(*grams) : "-"; }

Strings job_row(const JobReport& report) {
  const auto percent = mean_gpu_utilization(report);
  const bool are_virtual = contains(report.gpus, true, &GpuReport::is_virtual);
  return {report.label,
          fmt::format("{:.{}}", report.name, kMaxNameLength),
          std::string{state_of(report)},
          report.started ? human_duration(report.elapsed) : "-",
          share_or_dash(cpu_efficiency(report, report.metered)),
          report.memory_peak_bytes ? human_bytes(*report.memory_peak_bytes) : "-",
          report.gpus.empty() ? "-" : fmt::format("{}{}", report.gpus.size(), are_virtual ? " virtual" : ""),
          share_or_dash(percent ? std::optional{*percent / 100} : std::nullopt),
          report.started ? describe(report.total_energy) : "-",
          mass_or_dash(report.carbon.grams)};
}

Strings totals_row(const std::string& name, const Totals& totals) {
  return {name.empty() ? "(none)" : name,
          std::to_string(totals.jobs),
          totals.cpu_time ? human_duration(*totals.cpu_time) : "-",
          human_number(totals.gpu_hours),
          totals.billing_units ? human_number(*totals.billing_units) : "-",
          describe(totals.total_energy),
          mass_or_dash(totals.grams)};
}

}  // namespace

Look Look::of(int fd) {
  const std::string locale =
      lower(variable("LC_ALL").value_or(variable("LC_CTYPE").value_or(variable("LANG").value_or(""))));
  // A container often names no locale, though its terminal shows UTF-8.
  const bool names_other_charset = contains(locale, '.') && locale.find("utf") == std::string::npos;
  return {wants_colour(fd), locale == "c" || locale == "posix" || names_other_charset};
}

std::string Look::state(std::optional<JobState> state, std::string_view name) const {
  if (!colour || !state || !is_finished(*state)) return std::string{name};
  return fmt::format("\x1b[1;{}m{}\x1b[0m", state == JobState::Completed ? 32 : 31, name);
}

std::string report_as_text(const JobReport& report, const Look& look) {
  const std::string ending = ending_of(report);
  return fmt::format("{} {}{}{}\n", printable(title_of(report)), look.state(report.state, state_of(report)),
                     ending.empty() ? "" : ": ", printable(ending)) +
         fact_lines(report, look) + gpu_section(report, look) + node_section(report, look) +
         advice_lines(report);
}

std::string reports_as_table(std::span<const JobReport> reports, std::string JobReport::*key) {
  Table jobs{{"JOB", "NAME", "STATE", "TIME", "CPU", "MEMORY", "GPUS", "USE", "ENERGY", "CO2E"}};
  for (const JobReport& report : reports) jobs.rows.push_back(job_row(report));
  Table sums{{key == &JobReport::user ? "USER" : "ACCOUNT", "JOBS", "CPU TIME", "GPU HOURS", "BILLING",
              "ENERGY", "CO2E"}};
  for (const auto& [name, totals] : totals_by(reports, key)) sums.rows.push_back(totals_row(name, totals));
  sums.rows.push_back(totals_row("Total", totals_of(reports)));
  std::string text = aligned(jobs) + "\n" + aligned(sums);
  if (const auto first = std::ranges::find_if(
          reports, [](const JobReport& report) { return report.carbon.grams.has_value(); });
      first != reports.end())
    text += "\n" + wrapped("Carbon: ", first->carbon.source);
  Strings budgets;
  for (const JobReport& report : reports) {
    for (const Budget& budget : report.budgets) {
      if (!contains(budgets, describe(budget))) budgets.push_back(describe(budget));
    }
  }
  for (const std::string& budget : budgets) text += wrapped("Budget: ", budget);
  return text;
}

}  // namespace stoker
