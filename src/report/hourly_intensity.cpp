#include "report/hourly_intensity.h"

#include <ctime>

#include "base/text.h"

namespace stoker {
namespace {

using Cells = std::vector<std::string_view>;

constexpr std::string_view kSeparators = ",;\t|";
constexpr int kMaxTitleLines = 50;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool mentions(std::string_view text, std::initializer_list<std::string_view> any_of) {
  return std::ranges::any_of(any_of, [&](auto part) { return text.find(part) != std::string_view::npos; });
}

std::string_view bare(std::string_view cell) {
  for (std::size_t size = 0; std::exchange(size, cell.size()) != cell.size();) {
    cell = trim(cell);
    for (const std::string_view wrapping : {std::string_view{"\""}, kNoBreakSpace, kByteOrderMark}) {
      if (cell.starts_with(wrapping)) cell.remove_prefix(wrapping.size());
      if (cell.ends_with(wrapping)) cell.remove_suffix(wrapping.size());
    }
  }
  return cell;
}

// What is left of a file.
struct Rows {
  std::string_view rest;
  int line = 1;

  // Without the empty cells at its end, so a blank row has none.
  Cells take(char separator) {
    Cells cells;
    std::size_t start = 0;
    std::size_t at = 0;
    for (bool quoted = false; at < rest.size() && (quoted || (rest[at] != '\n' && rest[at] != '\r')); ++at) {
      // Within a cell that began without one, a quote is only a character.
      if (rest[at] == '"' && trim(rest.substr(start, at + 1 - start)).starts_with('"')) quoted = !quoted;
      if (rest[at] == '\n') ++line;
      if (rest[at] != separator || quoted) continue;
      cells.push_back(bare(rest.substr(start, at - start)));
      start = at + 1;
    }
    cells.push_back(bare(rest.substr(start, at - start)));
    rest.remove_prefix(std::min(rest.size(), at + (rest.substr(at).starts_with("\r\n") ? 2 : 1)));
    ++line;
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    if (!cells.empty() && cells.front().starts_with('#')) cells.clear();
    return cells;
  }
};

// Takes the parts of a time off the front of a text.
struct Scanner {
  std::string_view rest;

  bool skip(std::string_view any_of) {
    const bool found = !rest.empty() && contains(any_of, rest.front());
    if (found) rest.remove_prefix(1);
    return found;
  }
  void skip_all(std::string_view any_of) {
    rest.remove_prefix(std::min(rest.find_first_not_of(any_of), rest.size()));
  }
  // -1 without a digit.
  int number(std::size_t most_digits) {
    const std::string_view digits = rest.substr(0, std::min(rest.find_first_not_of(kDigits), most_digits));
    rest.remove_prefix(digits.size());
    return parse_number(digits).value_or(-1);
  }
};

// 2026-01-31 or 31.1.2026. With slashes the year must lead: 01/02/2026 is two different days.
std::optional<std::chrono::sys_days> take_date(Scanner& text) {
  int year = text.number(4);
  const bool has_dots = text.rest.starts_with('.');
  const int month = text.skip("-/.") ? text.number(2) : -1;
  int day = text.skip("-/.") ? text.number(4) : -1;
  if (has_dots && day > year) std::swap(day, year);
  if (year < 1970 || month < 1 || day < 1 || day > 31) return std::nullopt;
  const auto date = std::chrono::year{year} / month / day;
  return date.ok() ? std::optional{std::chrono::sys_days{date}} : std::nullopt;
}

std::optional<Seconds> take_time_of_day(Scanner& text) {
  text.skip_all("Tt ");
  if (text.rest.empty()) return 0s;
  const int hours = text.number(2);
  const int minutes = text.skip(":.") ? text.number(2) : 0;
  const int seconds = text.skip(":.") ? text.number(2) : 0;
  if (text.skip(".,")) text.skip_all(kDigits);
  if (hours < 0 || hours > 24 || minutes < 0 || minutes > 59 || seconds < 0 || seconds > 60)
    return std::nullopt;
  return std::chrono::hours{hours} + Minutes{minutes} + Seconds{seconds};
}

// Z, UTC, +02:00, UTC-0500.
std::optional<Minutes> parse_offset(std::string_view text) {
  const std::string capitals = upper(text);
  if (capitals == "Z" || capitals == "UTC" || capitals == "GMT") return 0min;
  Scanner scanner{text.substr(capitals.starts_with("UTC") || capitals.starts_with("GMT") ? 3 : 0)};
  const int sign = scanner.rest.starts_with('-') ? -1 : 1;
  const int hours = scanner.skip("+-") ? scanner.number(2) : -1;
  const int minutes = scanner.skip(":") || !scanner.rest.empty() ? scanner.number(2) : 0;
  if (hours < 0 || hours > 14 || minutes < 0 || minutes > 59 || !scanner.rest.empty()) return std::nullopt;
  return sign * Minutes{hours * 60 + minutes};
}

Time from_local(std::chrono::sys_seconds on_the_wall) {
  const std::time_t seconds = on_the_wall.time_since_epoch().count();
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  parts.tm_isdst = -1;
  return Time{Seconds{std::mktime(&parts)}};
}

// `zone` is for a time that names none.
Result<Time> parse_time(std::string_view text, std::string_view zone) {
  if (const auto since_1970 = parse_number<std::uint32_t>(text); since_1970 && text.size() == 10)
    return Time{Seconds{*since_1970}};
  Scanner scanner{text};
  const auto date = take_date(scanner);
  const auto time = date ? take_time_of_day(scanner) : std::nullopt;
  if (!date || !time)
    return fail("\"{:.60}\" is not a time", text)
        .advise("Write it with the year first, as 2026-01-31 14:00.");
  if (!scanner.rest.empty()) zone = trim(scanner.rest);
  if (zone == "local") return from_local(*date + *time);
  if (const auto offset = parse_offset(zone)) return *date + *time - *offset;
  return fail("cannot tell when \"{:.60}\" is: \"{:.20}\" is not an offset from UTC", text, zone)
      .advise("Write times on the 24-hour clock, in UTC or with an offset: 2026-01-31 14:00+01:00.");
}

Result<double> parse_grams(std::string_view text) {
  if (text.size() == 5 && text[1] == ',' && text[0] != '0') {
    return fail("the comma in \"{}\" may mark thousands or decimals", text)
        .advise("Write {} or {}.", replace_all(text, ",", ""), replace_all(text, ",", "."));
  }
  const auto grams = parse_number<double>(replace_all(text.substr(text.starts_with('+') ? 1 : 0), ",", "."));
  if (grams && *grams >= 0 && *grams <= kMaxGramsPerKwh) return *grams;
  return fail("\"{:.60}\" is not an intensity", text)
      .advise("Give grams per kWh as a bare number from 0 to {}, or leave the cell empty.", kMaxGramsPerKwh);
}

struct Layout {
  char separator = ',';
  std::size_t columns = 2;
  std::size_t time = 0;
  std::size_t grams = 1;
  std::string zone = "UTC";
};

// "Datetime (UTC+2)", "Local time".
std::string zone_in(std::string_view heading) {
  if (mentions(lower(heading), {"local"})) return "local";
  for (const std::string& word : words(heading, " _/()[]")) {
    const bool is_abbreviation = word.size() <= 4 && word.ends_with('T') && word == upper(word);
    if (parse_offset(word) || (word.size() >= 3 && is_abbreviation)) return word;
  }
  return "UTC";
}

int likeness_to_time(std::string_view heading) {
  if (!mentions(heading, {"time", "date", "hour", "from", "start"})) return 0;
  if (mentions(heading, {"utc"})) return 3;
  return mentions(heading, {"date", "stamp"}) ? 2 : 1;
}

// Electricity Maps gives direct and life-cycle figures. The second are the like of Ember's.
int likeness_to_intensity(std::string_view heading) {
  if (!mentions(heading, {"intensity", "co2", "co₂", "kwh"})) return 0;
  if (mentions(heading, {"life", "lca"})) return 3;
  return mentions(heading, {"intensity", "/kwh", "per_kwh"}) ? 2 : 1;
}

// The columns with the best score, unless that is 0.
std::vector<std::size_t> likeliest(const Cells& headings, int (*likeness)(std::string_view)) {
  std::vector<std::size_t> columns;
  int best = 1;
  for (std::size_t column = 0; column < headings.size(); ++column) {
    const int score = likeness(lower(headings[column]));
    if (score > best) columns.clear();
    best = std::max(best, score);
    if (score == best) columns.push_back(column);
  }
  return columns;
}

// Absent if the headings do not say which columns to read.
Result<std::optional<Layout>> layout_under(const Cells& headings, char separator) {
  Layout layout{.separator = separator, .columns = headings.size()};
  auto times = likeliest(headings, likeness_to_time);
  const auto intensities = likeliest(headings, likeness_to_intensity);
  std::erase_if(times, [&](std::size_t column) { return contains(intensities, column); });
  if (!times.empty() && intensities.size() > 1) {
    return fail("both \"{:.60}\" and \"{:.60}\" could be the intensity", headings[intensities[0]],
                headings[intensities[1]])
        .advise("Remove the column that is not to be used.");
  }
  if (!times.empty() && !intensities.empty()) {
    layout.time = times.front();
    layout.grams = intensities.front();
  } else if (headings.size() != 2) {
    return std::nullopt;
  }
  const std::string unit = lower(headings[layout.grams]);
  if (mentions(unit, {"lb"}) || (mentions(unit, {"kg"}) != mentions(unit, {"mwh"})))
    return fail("\"{:.60}\" is in another unit", headings[layout.grams]).advise("Convert it to g/kWh.");
  layout.zone = zone_in(headings[layout.time]);
  return layout;
}

bool looks_like_time(std::string_view cell) {
  return cell.size() >= 8 && is_digit(cell.front()) && std::ranges::count_if(cell, is_digit) >= 6;
}

bool may_be_headings(const Cells& cells) {
  const auto is_figure = [](const std::string& cell) { return parse_number<double>(cell).has_value(); };
  return !cells.empty() && !looks_like_time(cells.front()) &&
         std::ranges::none_of(words(join(cells, ","), kSeparators), is_figure);
}

// Leaves `rows` below the headings, which are the last row of words above the first time. Titles may precede
// them.
Result<Layout> find_layout(Rows& rows, std::string_view path) {
  Rows above;
  bool has_times = false;
  while (!rows.rest.empty() && rows.line <= kMaxTitleLines) {
    for (const char separator : kSeparators) {
      const Cells cells = Rows{rows}.take(separator);
      const auto time = std::ranges::find_if(cells, looks_like_time);
      if (time == cells.end() || time->find_first_of(";\t|") != std::string_view::npos) continue;
      has_times = true;
      Rows below = above;
      const Cells headings = below.take(separator);
      const auto layout = layout_under(headings, separator);
      if (!layout) return Failure{layout.error()}.within(fmt::format("{}:{}", path, above.line));
      if (*layout && std::cmp_equal((*layout)->time, time - cells.begin())) {
        rows = below;
        return **layout;
      }
      if (headings.size() < 2 && cells.size() == 2 && time == cells.begin()) return Layout{separator};
    }
    const Rows here = rows;
    if (may_be_headings(rows.take(','))) above = here;
  }
  if (has_times && !above.rest.empty()) {
    return fail("{}:{}: these headings do not say which columns hold the time and the intensity", path,
                above.line)
        .advise("Keep one row of headings, with \"time\" and \"intensity\" among them.");
  }
  return fail("{}: found no rows with a time and an intensity", path)
      .advise(
          "Begin it with the line \"time,intensity\", then write rows such as \"2026-01-31 14:00,85.5\".");
}

struct Reading {
  Time at;
  double grams_per_kwh = 0;
  int line = 0;
};

// Absent for a row without a figure.
Result<std::optional<Reading>> read_row(const Cells& cells, const Layout& layout, int line) {
  if (cells.size() > layout.columns) {
    return fail("the row has {} cells, where {} are expected", cells.size(), layout.columns)
        .advise("Write decimals with a point, and give every column a heading.");
  }
  if (cells.empty()) return std::nullopt;
  const auto cell = [&](std::size_t column) { return column < cells.size() ? cells[column] : ""; };
  const Time at = TRY(parse_time(cell(layout.time), layout.zone));
  static constexpr std::string_view kMissing[] = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"};
  if (contains(kMissing, lower(cell(layout.grams)))) return std::nullopt;
  const double grams = TRY(parse_grams(cell(layout.grams)));
  return Reading{at, grams, line};
}

Result<std::vector<IntensityPeriod>> periods_of(std::vector<Reading> readings, std::string_view path) {
  std::ranges::stable_sort(readings, {}, &Reading::at);
  std::vector<IntensityPeriod> periods;
  const Reading* last = nullptr;
  for (const Reading& reading : readings) {
    if (last == nullptr || last->at != reading.at) {
      if (last != nullptr) periods.back().to = std::min(periods.back().to, reading.at);
      periods.push_back({reading.at, reading.at + 1h, reading.grams_per_kwh});
    } else if (last->grams_per_kwh != reading.grams_per_kwh) {
      return fail("{}:{}: line {} has another figure for the same time", path, reading.line, last->line)
          .advise(
              "Keep the rows of one grid, each with its date and hour in one cell, in UTC or with an "
              "offset.");
    }
    last = &reading;
  }
  return periods;
}

}  // namespace

Result<std::vector<IntensityPeriod>> parse_hourly_intensity(std::string_view text, std::string_view path) {
  if (contains(text, '\0'))
    return fail("{} is not plain text: it may be UTF-16 or a workbook", path)
        .advise("Save it as CSV in UTF-8.");
  Rows rows{text};
  const Layout layout = TRY(find_layout(rows, path));
  std::vector<Reading> readings;
  while (!rows.rest.empty()) {
    const int line = rows.line;
    const auto reading = read_row(rows.take(layout.separator), layout, line);
    if (!reading) return Failure{reading.error()}.within(fmt::format("{}:{}", path, line));
    if (*reading) readings.push_back(**reading);
  }
  if (readings.empty())
    return fail("{}: no row has an intensity", path).advise("Fill in the column of g/kWh.");
  return periods_of(std::move(readings), path);
}

}  // namespace stoker
