// Words and tables are plain HTML, and read without scripts. Each job's plots are JSON, for data/plots.js.
#include "report/html.h"

#include <cmath>
#include <numeric>

#include "base/version.h"
#include "model/sizes.h"
#include "report/facts.h"
#include "report/plots.h"

namespace stoker {
namespace embedded {
extern const std::string_view page_css, page_js, plots_js, uplot_min_css, uplot_min_js, uplot_licence_txt;
}

std::string html::escaped(std::string_view text) {
  std::string safe;
  for (const char letter : printable(text)) {
    switch (letter) {
      case '&': safe += "&amp;"; break;
      case '<': safe += "&lt;"; break;
      case '>': safe += "&gt;"; break;
      case '"': safe += "&quot;"; break;
      default: safe += letter;
    }
  }
  return safe;
}

std::string html::element(std::string_view tag, std::string_view text) {
  return fmt::format("<{0}>{1}</{0}>", tag, escaped(text));
}

// A drawing, since the portal's security policy allows no style attribute.
std::string html::bar(double share) {
  return fmt::format(R"(<svg class="bar{}" aria-hidden=true><rect width="{:.1f}%" height="100%"/></svg>)",
                     share > 1 ? " over" : "", 100 * std::clamp(share, 0.0, 1.0));
}

namespace {

using html::element;
using html::escaped;

// These keep the page of any array within a few megabytes.
constexpr std::size_t kMostRows = 5000;
constexpr std::size_t kMostSections = 100;
constexpr std::size_t kPointsPerPage = 150'000;
constexpr std::size_t kMostOpenSections = 3;

// Without a "<", nothing can end the script element or begin a comment in it.
std::string json_string(std::string_view text) {
  const std::string json = replace_all(replace_all(printable(text), "\\", "\\\\"), "\"", "\\\"");
  return '"' + replace_all(json, "<", "\\u003c") + '"';
}

std::string json_array(const auto& items, auto json_of) {
  Strings parts;
  for (const auto& item : items) parts.push_back(json_of(item));
  return '[' + join(parts, ",") + ']';
}

std::string json_amount(double amount) {
  return std::isfinite(amount) ? fmt::format("{:.4g}", amount) : "null";
}

std::string json_of(const Series& series, const Axis& axis) {
  const bool has_band = series.has_band();
  const auto json_of_point = [&](const Trace::Point& point) {
    const auto amount = [&](double value) { return json_amount(value / axis.unit_size); };
    return fmt::format("[{},{}{}]", std::round(point.seconds * 1000) / 1000, amount(point.mean),
                       has_band ? fmt::format(",{},{}", amount(point.low), amount(point.high)) : "");
  };
  return fmt::format(R"({{"name":{},"light":"#{:06x}","dark":"#{:06x}","sparse":{},"stretches":{}}})",
                     json_string(series.name), series.colour.on_light, series.colour.on_dark,
                     series.is_sparse(), json_array(series.stretches, [&](const Stretch& stretch) {
                       return json_array(stretch, json_of_point);
                     }));
}

std::string json_of(const Plot& plot) {
  std::string ceiling = "null";
  if (plot.ceiling) {
    ceiling = fmt::format(R"({{"label":{},"value":{}}})", json_string(plot.ceiling->label),
                          json_amount(plot.ceiling->value.value_or(NAN) / plot.axis.unit_size));
  }
  return fmt::format(
      R"({{"title":{},"unit":{},"ticks":{},"ceiling":{},"bandOpacity":{:.2},"series":{}}})",
      json_string(plot.title), json_string(plot.axis.unit), json_array(plot.axis.ticks(), json_amount),
      ceiling, plot.band_opacity(),
      json_array(plot.series, [&](const Series& series) { return json_of(series, plot.axis); }));
}

std::string plots_html(const Plots& all) {
  std::string caption = all.caption.empty() ? "" : "<p class=quiet>" + escaped(all.caption) + "</p>\n";
  if (all.plots.empty()) return caption;
  return fmt::format(
      "<div class=plots><script type=application/json>{{\"seconds\":{},\"plots\":{}}}</script>"
      "<noscript>The plots need JavaScript.</noscript></div>\n{}",
      all.time.end * all.time.unit_size,
      json_array(all.plots, [](const Plot& plot) { return json_of(plot); }), caption);
}

std::string state_html(const JobReport& report) {
  const bool is_over = report.state && is_finished(*report.state);
  return fmt::format("<span class=\"state {}\">{}</span>",
                     report.state == JobState::Completed ? "good" : (is_over ? "bad" : "open"),
                     escaped(state_of(report)));
}

std::string details_html(const JobReport& report) {
  Strings details{ending_of(report)};
  if (!report.user.empty()) details.push_back("user " + report.user);
  if (!report.account.empty()) details.push_back("account " + report.account);
  if (report.started) details.push_back("started " + format_local(*report.started, "%F %R %Z"));
  std::erase(details, "");
  return "<p class=quiet>" + escaped(join(details, " · ")) + "</p>\n";
}

std::string facts_html(const std::vector<Fact>& facts) {
  std::string html = "<dl class=facts>\n";
  for (const auto& [label, text, share] : facts) {
    html += fmt::format("{}<dd>{}{}</dd>\n", element("dt", label), share ? html::bar(*share) : "",
                        element("span", text));
  }
  return html + "</dl>\n";
}

std::string cells_html(std::string_view tag, std::span<const std::string> cells) {
  std::string html;
  for (const std::string& cell : cells) html += element(tag, cell);
  return html;
}

// It scrolls by itself on a narrow screen, and so must take the keyboard's focus.
std::string table_html(std::string_view name, const Strings& headings, std::string_view rows) {
  return fmt::format(
      "<div class=table role=region tabindex=0 aria-label=\"{}\"><table>\n"
      "<thead><tr>{}</tr></thead>\n<tbody>\n{}</tbody></table></div>\n",
      name, cells_html("th", headings), rows);
}

std::string advice_html(const std::vector<Advice>& advice) {
  std::string html;
  for (const Advice& one : advice) {
    Strings lines;
    for (const std::string& directive : one.directives) lines.push_back(escaped(directive));
    html += fmt::format("<div class=advice>{}{}</div>\n", element("p", one.message),
                        lines.empty() ? "" : "<pre>" + join(lines, "\n") + "</pre>");
  }
  return html;
}

// All that is below a report's title. Its parts' headings are of the given tag.
ReportParts parts_of(const JobReport& report, std::size_t most_points, std::string_view heading) {
  std::string html = facts_html(facts_of(report));
  const auto add = [&](std::string_view title, const std::string& part) {
    if (!part.empty()) html += element(heading, title) + "\n" + part;
  };
  const auto add_table = [&](std::string_view title, const Table& table) {
    std::string rows;
    for (const Strings& row : table.rows) rows += "<tr>" + cells_html("td", row) + "</tr>\n";
    if (!rows.empty()) add(title, table_html(title, table.headings, rows));
  };
  add("Advice", advice_html(report.advice));
  std::string figures = std::exchange(html, "");
  add("Over time", plots_html(plots_of(report, most_points)));
  add_table("GPUs", gpu_table(report));
  add_table("Nodes", node_table(report));
  if (!report.notes.empty()) add("Notes", "<ul>" + cells_html("li", report.notes) + "</ul>\n");
  return {details_html(report), std::move(figures), std::move(html)};
}

std::string body_of(const JobReport& report, std::size_t most_points, std::string_view heading) {
  const ReportParts parts = parts_of(report, most_points, heading);
  return parts.byline + parts.figures + parts.plots_and_tables;
}

// Of each series, so that the report's plots together have about `points`.
std::size_t points_per_series(const JobReport& report, std::size_t points) {
  const auto lines = [](std::size_t members) { return members > kMostLines ? 3 : members; };
  return points / (3 * lines(report.gpus.size()) + 2 * lines(report.nodes.size()) + 2);
}

Strings figures_of(const JobReport& report) {
  const std::string unknown = "-";
  const auto gpu_percent = mean_gpu_utilization(report);
  const auto cpu_share = cpu_efficiency(report, report.metered);
  const bool are_virtual = contains(report.gpus, true, &GpuReport::is_virtual);
  return {
      report.name,
      report.user,
      report.started ? human_duration(report.elapsed) : unknown,
      cpu_share ? human_share(*cpu_share) : unknown,
      report.memory_peak_bytes ? human_bytes(*report.memory_peak_bytes) : unknown,
      report.gpus.empty() ? unknown : fmt::format("{}{}", report.gpus.size(), are_virtual ? " virtual" : ""),
      gpu_percent ? human_share(*gpu_percent / 100) : unknown,
      report.started ? describe(report.total_energy) : unknown,
      report.carbon.grams ? human_mass(*report.carbon.grams) : unknown};
}

std::string totals_html(const Totals& totals) {
  Strings parts;
  if (totals.cpu_time) parts.push_back(human_duration(*totals.cpu_time) + " of CPU time");
  if (totals.gpu_hours > 0) parts.push_back(human_number(totals.gpu_hours) + " GPU hours");
  if (totals.total_energy.is_known()) parts.push_back(describe(totals.total_energy));
  if (totals.grams) parts.push_back(human_mass(*totals.grams) + " CO2e");
  return parts.empty() ? "" : element("p", "In all: " + join(parts, " · ")) + "\n";
}

// Jobs that did not complete come first when there is no room for all: they are the ones people look for.
std::vector<bool> choose_sections(std::span<const JobReport> reports) {
  std::vector<std::size_t> order(reports.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) {
    return std::pair{!reports[i].started, reports[i].state == JobState::Completed};
  });
  order.resize(std::min(order.size(), kMostSections));
  std::vector<bool> chosen(reports.size());
  for (const std::size_t i : order) chosen[i] = true;
  return chosen;
}

std::string body_of_several(std::span<const JobReport> all) {
  const std::span<const JobReport> reports = all.first(std::min(all.size(), kMostRows));
  const std::vector<bool> has_section = choose_sections(reports);
  const std::size_t section_count = std::min(reports.size(), kMostSections);
  std::string rows;
  std::string sections;
  for (std::size_t i = 0; i < reports.size(); ++i) {
    const JobReport& report = reports[i];
    const std::string label = escaped(report.label);
    rows += fmt::format("<tr><td>{}</td><td>{}</td>{}</tr>\n",
                        has_section[i] ? fmt::format("<a href=#job-{}>{}</a>", i, label) : label,
                        state_html(report), cells_html("td", figures_of(report)));
    if (!has_section[i]) continue;
    sections += fmt::format("<details id=job-{}{}><summary><h2>{} {}</h2></summary>\n{}</details>\n", i,
                            section_count <= kMostOpenSections ? " open" : "", escaped(title_of(report)),
                            state_html(report),
                            body_of(report, points_per_series(report, kPointsPerPage / section_count), "h3"));
  }

  std::string html = totals_html(totals_of(all));
  if (section_count < all.size()) {
    html += fmt::format(
        "<p class=quiet>{}{} have a section below. For any other, run "
        "<code>stoker report --html FILE JOB</code>.</p>\n",
        reports.size() < all.size() ? fmt::format("The table has the first {} jobs. ", reports.size()) : "",
        counted(kMostSections, "job"));
  }
  const Strings headings{"Job",         "State", "Name",    "User",   "Time", "CPU use",
                         "Peak memory", "GPUs",  "GPU use", "Energy", "CO2e"};
  return html + table_html("Jobs", headings, rows) + sections;
}

constexpr std::string_view kPage = R"(<!DOCTYPE html>
<html lang=en>
<head>
<meta charset=utf-8>
<meta http-equiv=Content-Security-Policy content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'">
<meta name=viewport content="width=device-width, initial-scale=1">
<link rel=icon href="data:,">
<title>{title}</title>
<style>
{uplot_css}
{page_css}</style>
</head>
<body>
<main>
<h1>{title}{state}</h1>
{body}</main>
<footer class=quiet>stoker {version}</footer>
<script>
/* uPlot
{uplot_licence}*/
{uplot_js}</script>
<script>
{plots_js}
{page_js}</script>
</body>
</html>
)";

std::string page_of(std::string_view title, std::string_view state, std::string_view body) {
  return fmt::format(kPage, fmt::arg("title", escaped(title)), fmt::arg("state", state),
                     fmt::arg("body", body), fmt::arg("version", version()),
                     fmt::arg("uplot_css", embedded::uplot_min_css), fmt::arg("page_css", embedded::page_css),
                     fmt::arg("uplot_licence", embedded::uplot_licence_txt),
                     fmt::arg("uplot_js", embedded::uplot_min_js), fmt::arg("plots_js", embedded::plots_js),
                     fmt::arg("page_js", embedded::page_js));
}

}  // namespace

ReportParts report_in_parts(const JobReport& report, std::size_t points) {
  return parts_of(report, points_per_series(report, points), "h2");
}

std::string report_as_html(std::span<const JobReport> reports) {
  if (reports.size() != 1) return page_of(counted(std::ssize(reports), "job"), "", body_of_several(reports));
  const JobReport& report = reports.front();
  return page_of(title_of(report), " " + state_html(report),
                 body_of(report, points_per_series(report, kPointsPerPage), "h2"));
}

}  // namespace stoker
