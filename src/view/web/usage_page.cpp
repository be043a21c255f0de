// Usage, energy and carbon over time, by user or account.
#include <array>
#include <cmath>

#include "report/axis.h"
#include "report/facts.h"
#include "view/web/page.h"
#include "view/web/tally.h"

namespace stoker::web {
namespace {

// The others share one more colour.
constexpr std::size_t kMostColours = 6;
constexpr std::size_t kMostShareRows = 200;

struct Range {
  std::string_view key;
  std::string_view name;
  Period period;
  int count;
  const char* label;  // for strftime
  int label_step;
};
constexpr auto kRanges = std::to_array<Range>({{"24h", "24 hours", Period::Hour, 24, "%R", 4},
                                               {"7d", "7 days", Period::Day, 7, "%a %-d", 1},
                                               {"30d", "30 days", Period::Day, 30, "%-d %b", 6},
                                               {"12m", "12 months", Period::Month, 12, "%b", 2}});

using Amount = std::optional<double>;

std::string hours_text(double hours) {
  return hours < 1000 ? human_number(hours) : grouped(std::llround(hours));
}

struct Measure {
  std::string_view key;
  std::string_view name;
  Amount (*of)(const Used&);
  std::string (*text)(double);
};
constexpr auto kMeasures = std::to_array<Measure>(
    {{"gpu", "GPU hours", [](const Used& used) { return Amount{used.gpu_hours}; }, hours_text},
     {"cpu", "CPU hours", [](const Used& used) { return Amount{used.cpu_hours}; }, hours_text},
     {"energy", "Energy",
      [](const Used& used) {
        return used.energy.is_known() ? Amount{used.energy.joules / 3600} : std::nullopt;
      },
      [](double watt_hours) { return human_energy(3600 * watt_hours, 3600); }},
     {"carbon", "Carbon, CO₂e", [](const Used& used) { return used.grams; }, human_mass}});

// With no job, nothing was used. With jobs, a missing figure is unknown.
std::string amount_html(const Measure& measure, const Used& used) {
  if (used.jobs == 0) return std::string{kNothingHtml};
  if (measure.key == "energy") {
    Energy energy = used.energy;
    if (used.unmetered > 0) energy.weaken_to(Basis::Estimated);
    return energy_html(energy);
  }
  const Amount amount = measure.of(used);
  return amount ? escaped(measure.text(*amount)) : std::string{kUnknownHtml};
}

using Named = std::pair<std::string, Share>;

std::vector<Named> ranked_by(const Measure& measure, const Tally& tally) {
  std::vector<Named> shares;
  for (const auto& [name, share] : tally.shares)
    shares.emplace_back(name.empty() ? "(no account)" : name, share);
  std::ranges::stable_sort(shares, std::greater{},
                           [&](const Named& one) { return measure.of(one.second.in_all); });
  return shares;
}

Share sum_of(std::span<const Named> shares, std::size_t periods) {
  Share sum{.by_period = std::vector<Used>(periods)};
  for (const auto& [name, share] : shares) {
    sum.in_all += share.in_all;
    for (std::size_t i = 0; i < periods; ++i) sum.by_period[i] += share.by_period[i];
  }
  return sum;
}

std::string axis_html(const Measure& measure, double step, int steps) {
  const double top = step * steps;
  const bool is_hours = measure.text == hours_text;
  const int thousands = is_hours ? 0 : std::clamp(static_cast<int>(std::floor(std::log10(top) / 3)), -1, 2);
  constexpr std::array kEnergyUnits{" mWh", " Wh", " kWh", " MWh"};
  constexpr std::array kMassUnits{" mg", " g", " kg", " t"};
  const char* const unit =
      is_hours ? " h" : (measure.key == "energy" ? kEnergyUnits : kMassUnits).at(thousands + 1);
  const double shown_step = step / std::pow(1000, thousands);
  const int decimals = std::max(0, -static_cast<int>(std::floor(std::log10(shown_step) + 1e-9)));
  std::string lines;
  for (int i = 0; i <= steps; ++i) {
    lines += fmt::format(
        R"(<line x2="100%" y1="{0:.2f}%" y2="{0:.2f}%"/><text class=amount x=-8 y="{0:.2f}%">{1}{2}</text>)",
        100 - 100.0 * i / steps,
        decimals == 0 || i == 0 ? grouped(std::llround(i * shown_step))
                                : fmt::format("{:.{}f}", i * shown_step, decimals),
        i > 0 ? unit : "");
  }
  return lines;
}

// Its places are percentages, so that it fits any width and its letters keep their size.
std::string chart_html(const Measure& measure, const Range& range, const Tally& tally,
                       std::vector<Named> shares, const Share& whole) {
  double peak = 0;
  for (const Used& used : whole.by_period) peak = std::max(peak, measure.of(used).value_or(0));
  if (peak <= 0)
    return fmt::format("<p class=empty>{}</p>\n",
                       measure.of(whole.in_all) ? "None in this time." : "No job has this figure.");
  if (shares.size() > kMostColours) {
    Share others = sum_of(std::span{shares}.subspan(kMostColours), range.count);
    shares.resize(kMostColours);
    shares.emplace_back("others", std::move(others));
  }
  const double step = round_step(peak / 5);
  const int steps = static_cast<int>(std::ceil(peak / step));
  std::string drawing = axis_html(measure, step, steps);
  const double width = 100.0 / range.count;
  for (int i = 0; i < range.count; ++i) {
    const std::string when = format_local(tally.bounds[i], range.label);
    if ((range.count - 1 - i) % range.label_step == 0)
      drawing +=
          fmt::format(R"(<text class=when x="{:.2f}%" y="100%" dy=20>{}</text>)", (i + 0.5) * width, when);
    double top = 100;
    for (std::size_t colour = 0; colour < shares.size(); ++colour) {
      const double amount = measure.of(shares[colour].second.by_period[i]).value_or(0);
      if (amount <= 0) continue;
      const double height = 100 * amount / (step * steps);
      top -= height;
      drawing += fmt::format(
          R"(<rect class=c{} x="{:.2f}%" width="{:.2f}%" y="{:.2f}%" height="{:.2f}%">{}</rect>)", colour,
          (i + 0.14) * width, 0.72 * width, top, height,
          element("title", fmt::format("{}, {}: {}", shares[colour].first, when, measure.text(amount))));
    }
  }
  std::string key;
  for (std::size_t colour = 0; colour < shares.size(); ++colour)
    key += fmt::format("<span><i class=c{}></i>{}</span>", colour, escaped(shares[colour].first));
  return fmt::format(
      "<div class=chart id=chart><svg role=img aria-label=\"{} over time. The tables below have the "
      "figures.\">{}</svg>"
      "</div>\n<p class=key>{}</p>\n",
      measure.name, drawing, key);
}

Row usage_row(const std::string& key, std::string name_html, const Used& used) {
  Row row{key, {std::move(name_html), grouped(used.jobs)}};
  for (const Measure& measure : kMeasures) row.cells_html.push_back(amount_html(measure, used));
  return row;
}

std::string usage_listing(std::string_view name, std::string_view first, std::span<const Row> rows) {
  return listing(name,
                 {{first, "name"},
                  {"Jobs", "number minor"},
                  {"GPU hours", "number"},
                  {"CPU hours", "number minor"},
                  {"Energy", "number"},
                  {"CO₂e", "number"}},
                 rows);
}

std::string tables_html(const Visit& visit, const Range& range, const Tally& tally,
                        std::span<const Named> shares, const Share& whole) {
  std::vector<Row> by_whom;
  for (const auto& [name, share] : shares.first(std::min(shares.size(), kMostShareRows))) {
    by_whom.push_back(usage_row(
        name,
        tally.shares.contains(name) ? link(visit.address("history", {{"q", name}}), name) : escaped(name),
        share.in_all));
  }
  if (shares.size() > kMostShareRows)
    by_whom.push_back(usage_row("", "others", sum_of(shares.subspan(kMostShareRows), range.count).in_all));
  std::vector<Row> by_period;
  for (int i = range.count - 1; i >= 0; --i) {
    const std::string when = format_local(tally.bounds[i], range.period == Period::Hour  ? "%F %R"
                                                           : range.period == Period::Day ? "%F"
                                                                                         : "%Y-%m");
    by_period.push_back(usage_row(std::to_string(i), when, whole.by_period[i]));
  }
  return usage_listing("Shares", tally.whose == &Run::user ? "User" : "Account", by_whom) +
         "<details id=by-period><summary>The same by period</summary>" +
         usage_listing("Periods", "From", by_period) + "</details>\n";
}

std::string choice_link(const Visit& visit, const std::string& parameter, std::string_view key,
                        std::string_view name, bool is_chosen) {
  return link(visit.address_with({{parameter, std::string{key}}}), name,
              is_chosen ? "aria-current=true" : "");
}

std::string choices_html(const Visit& visit, const Range& chosen, bool is_by_user) {
  std::string ranges;
  for (const Range& range : kRanges)
    ranges += choice_link(visit, "range", range.key, range.name, &range == &chosen);
  return fmt::format(
      "<nav class=choice aria-label=Range>{}</nav><nav class=choice aria-label=Grouping>{}{}</nav>", ranges,
      choice_link(visit, "by", "user", "By user", is_by_user),
      choice_link(visit, "by", "account", "By account", !is_by_user));
}

std::string measure_tiles(const Visit& visit, const Measure& chosen, const Used& used) {
  std::string tiles;
  for (const Measure& measure : kMeasures) {
    tiles += fmt::format("<a class=tile href=\"{}\"{}><span class=label>{}</span><b>{}</b></a>\n",
                         escaped(visit.address_with({{"show", std::string{measure.key}}})),
                         &measure == &chosen ? " aria-current=true" : "", measure.name,
                         amount_html(measure, used));
  }
  return "<nav class=tiles aria-label=Measure>\n" + tiles + "</nav>\n";
}

std::string usage_notes(const Visit& visit, const Tally& tally, const Used& used, const HistoryState& state) {
  Strings notes{"Hours are those held, used or not."};
  if (tally.has_shards) notes.emplace_back("Shards count as their part of a GPU.");
  if (tally.has_virtual_gpus) notes.emplace_back("Virtual GPUs count no hours.");
  if (used.energy.is_known()) notes.emplace_back("≈ marks energy that is partly estimated.");
  if (used.unmetered > 0)
    notes.push_back(fmt::format("The energy and carbon of {} are unknown, and left out.",
                                counted(used.unmetered, "job")));

  if (state.is_own_only) notes.emplace_back("On Slurm, these are your own jobs.");
  return note(join(notes, " ")) + note("Carbon intensity: " + visit.watch.grid().carbon_of({}).source + ".");
}

}  // namespace

Page usage_page(const Visit& visit) {
  const auto* range = std::ranges::find(kRanges, visit.request.parameter("range"), &Range::key);
  if (range == kRanges.end()) range = &kRanges[2];
  const bool is_by_user = visit.request.parameter("by") != "account";
  Tally tally{period_bounds(range->period, range->count, visit.now), is_by_user ? &Run::user : &Run::account};
  const HistoryState state =
      visit.watch.each_run_since(tally.bounds.front(), [&](const Run& run) { tally.add(run); });

  const auto* measure = std::ranges::find(kMeasures, visit.request.parameter("show"), &Measure::key);
  const auto has_gpus = [](const auto& one) { return one.second.in_all.gpu_hours > 0; };
  if (measure == kMeasures.end()) measure = &kMeasures[std::ranges::any_of(tally.shares, has_gpus) ? 0 : 1];
  const std::vector<Named> shares = ranked_by(*measure, tally);
  const Share whole = sum_of(shares, range->count);

  Page page{"Usage",
            "<div class=heading id=heading><h1>Usage</h1>" + choices_html(visit, *range, is_by_user) +
                "</div>\n" + caveat(state),
            state.is_whole() || state.trouble ? 15s : 1s};
  if (shares.empty()) {
    if (state.is_listed) page.body += "<p class=empty>No job has run in this time.</p>\n";
    return page;
  }
  page.body +=
      measure_tiles(visit, *measure, whole.in_all) + chart_html(*measure, *range, tally, shares, whole) +
      tables_html(visit, *range, tally, shares, whole) + usage_notes(visit, tally, whole.in_all, state);
  return page;
}

}  // namespace stoker::web
