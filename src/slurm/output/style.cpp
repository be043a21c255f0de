#include "slurm/output/style.h"

#include <cmath>
#include <ctime>

#include "slurm/hostlist.h"
#include "slurm/quantities.h"

namespace stoker::output {
namespace {

std::chrono::year_month_day local_day(Time time) {
  const std::time_t seconds = unix_seconds(time);
  std::tm parts{};
  localtime_r(&seconds, &parts);
  return std::chrono::year{parts.tm_year + 1900} / (parts.tm_mon + 1) / parts.tm_mday;
}

const char* relative_pattern(Time time, Time now) {
  const auto day = local_day(time);
  const auto today = local_day(now);
  const auto ahead = (std::chrono::sys_days{day} - std::chrono::sys_days{today}).count();
  if (ahead == 0) return "%H:%M:%S";
  if (ahead == -1) return "Ystday %H:%M";
  if (ahead == 1) return "Tomorr %H:%M";
  if (day.year() != today.year()) return "%-d %b %Y";
  return ahead > 1 && ahead < 7 ? "%a %H:%M" : "%-d %b %H:%M";
}

}  // namespace

std::string format_size(std::int64_t count, char unit, Units units) {
  if (count == 0) return "0";
  if (units.fixed != 0) {
    const int steps =
        static_cast<int>(kSizeUnits.find(unit)) - static_cast<int>(kSizeUnits.find(units.fixed));
    const double scaled = std::ldexp(static_cast<double>(count), 10 * steps);
    return fmt::format("{:.{}f}{}", scaled, scaled == std::floor(scaled) ? 0 : 2, units.fixed);
  }
  if (units.convert && unit == 'M') return format_memory(count);
  if (units.convert && count >= 1024 && count % 512 == 0) {
    return count % 1024 == 0 ? format_memory(count / 1024) : fmt::format("{}.50M", count / 1024);
  }
  return fmt::format("{}{}", count, unit);
}

Cell Style::date(std::optional<Time> time, const char* absent) const {
  if (!time) return {absent, Cell::Kind::Date, std::numeric_limits<std::int64_t>::max()};
  const bool is_standard = time_format.empty() || time_format == "standard";
  const char* pattern = time_format == "relative" ? relative_pattern(*time, now) : time_format.c_str();
  return {is_standard ? format_date(*time) : format_local(*time, pattern), Cell::Kind::Date,
          unix_seconds(*time)};
}

std::string Style::time_stamp() const { return format_local(now, "%a %b %d %H:%M:%S %Y\n"); }

Cell short_duration(Millis duration) {
  const auto seconds = std::chrono::floor<Seconds>(duration);
  return ranked(format_short_duration(seconds), seconds.count());
}

Cell short_limit(Minutes limit) { return ranked(format_short_limit(limit), Seconds{limit}.count()); }

Cell long_duration(Millis duration) {
  const auto seconds = std::chrono::floor<Seconds>(duration);
  return ranked(format_duration(seconds), seconds.count());
}

Cell count_limit(int limit) { return limit == kNoLimit ? ranked("UNLIMITED", limit) : Cell{limit}; }

Cell hosts(std::span<const std::string> names) {
  return {names.size() == 1 ? names.front() : fold_hostlist(names), Cell::Kind::Hosts};
}

}  // namespace stoker::output
