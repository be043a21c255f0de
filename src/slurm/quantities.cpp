#include "slurm/quantities.h"

#include <array>
#include <csignal>
#include <ctime>

#include "base/text.h"

namespace stoker {
namespace {

using std::chrono::days;
using std::chrono::hours;

std::optional<std::vector<int>> parse_numbers(std::string_view text, char separator) {
  std::vector<int> numbers;
  for (const std::string_view piece : split(text, separator)) {
    const auto number = parse_number(piece);
    if (!number || piece.starts_with('-')) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

// What follows "now".
std::optional<Seconds> parse_offset(std::string_view text) {
  static constexpr std::array<std::pair<std::string_view, Seconds>, 5> kUnits{
      {{"seconds", 1s}, {"minutes", 1min}, {"hours", 1h}, {"days", days{1}}, {"weeks", days{7}}}};
  if (text.empty()) return 0s;
  if (text[0] != '+' && text[0] != '-') return std::nullopt;
  const std::size_t unit_start = std::min(text.find_first_not_of(kDigits, 1), text.size());
  const auto count = parse_number(text.substr(1, unit_start - 1));
  const std::string_view unit = text.substr(unit_start);
  for (const auto& [name, length] : kUnits) {
    if (count && name.starts_with(unit)) return (text[0] == '+' ? *count : -*count) * length;
  }
  return std::nullopt;
}

bool read_time_of_day(std::string_view text, std::tm& into) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kNamed{
      {{"midnight", "0:00"},
       {"elevenses", "11:00"},
       {"noon", "12:00"},
       {"fika", "15:00"},
       {"teatime", "16:00"}}};
  for (const auto& [name, clock] : kNamed) {
    if (text == name) text = clock;
  }
  const bool afternoon = text.ends_with("pm");
  const bool twelve_hour = afternoon || text.ends_with("am");
  if (twelve_hour) text = trim(text.substr(0, text.size() - 2));
  auto parts = parse_numbers(text, ':');
  if (!parts || parts->size() > 3 || (parts->size() < 2 && !twelve_hour)) return false;
  parts->resize(3);
  if ((*parts)[0] > (twelve_hour ? 12 : 23) || (*parts)[1] > 59 || (*parts)[2] > 59) return false;
  into.tm_hour = twelve_hour ? (*parts)[0] % 12 + (afternoon ? 12 : 0) : (*parts)[0];
  into.tm_min = (*parts)[1];
  into.tm_sec = (*parts)[2];
  return true;
}

bool read_day(std::string_view text, std::tm& into) {
  if (text == "today" || text == "tomorrow") {
    into.tm_mday += text == "tomorrow" ? 1 : 0;
    return true;
  }
  int year = into.tm_year + 1900;
  auto parts = parse_numbers(text, '-');
  if (parts && parts->size() == 3) {
    year = parts->front();
    parts->erase(parts->begin());
  } else {
    std::string american = replace_all(text, ".", "/");
    if (!contains(american, '/') && (american.size() == 4 || american.size() == 6)) {
      for (std::size_t at = american.size() - 2; at > 0; at -= 2) american.insert(at, 1, '/');
    }
    parts = parse_numbers(american, '/');
    if (!parts || parts->size() < 2 || parts->size() > 3) return false;
    if (parts->size() == 3) year = parts->back() < 100 ? 2000 + parts->back() : parts->back();
  }
  const int month = (*parts)[0];
  const int day = (*parts)[1];
  if (year > 9999 || month > 12 || day > 31 || !(std::chrono::year{year} / month / day).ok()) return false;
  into.tm_year = year - 1900;
  into.tm_mon = month - 1;
  into.tm_mday = day;
  return true;
}

Time to_time(std::tm parts) {
  parts.tm_isdst = -1;
  return Time{Seconds{std::mktime(&parts)}};
}

}  // namespace

std::optional<Minutes> parse_time_limit(std::string_view text) {
  if (text == "-1" || equal_ignoring_case(text, "unlimited") || equal_ignoring_case(text, "infinite")) {
    return kUnlimitedTime;
  }
  const auto total = parse_duration(text);
  if (!total) return std::nullopt;
  return std::min(std::chrono::ceil<Minutes>(*total), kUnlimitedTime);
}

std::optional<Seconds> parse_duration(std::string_view text) {
  const auto [before, after] = cut(text, '-');
  const auto day_count = after ? parse_number(before) : 0;
  auto parts = parse_numbers(after == "" ? "0" : after.value_or(before), ':');
  if (!day_count || !parts || parts->size() > 3) return std::nullopt;
  if (!after && parts->size() < 3) parts->insert(parts->begin(), 0);
  parts->resize(3);
  return days{*day_count} + hours{(*parts)[0]} + Minutes{(*parts)[1]} + Seconds{(*parts)[2]};
}

std::string format_short_duration(Seconds duration) {
  const auto seconds = duration.count();
  if (seconds == 0) return "0:00";  // as for each of a long queue's jobs
  if (duration >= days{1}) return format_duration(duration);
  if (duration >= 1h) return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
  return fmt::format("{}:{:02}", seconds / 60, seconds % 60);
}

std::string format_duration(Seconds duration) {
  const auto seconds = duration.count();
  const std::string clock =
      fmt::format("{:02}:{:02}:{:02}", seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
  return duration >= days{1} ? fmt::format("{}-{}", seconds / 86400, clock) : clock;
}

std::string format_short_limit(Minutes limit) {
  return limit == kUnlimitedTime ? "UNLIMITED" : format_short_duration(limit);
}

std::string format_limit(Minutes limit) {
  return limit == kUnlimitedTime ? "UNLIMITED" : format_duration(limit);
}

std::optional<Time> parse_date(std::string_view original, Time now, Tense tense) {
  const std::string lowered = lower(trim(original));
  const std::string_view text = lowered;
  if (text.starts_with("now")) {
    const auto offset = parse_offset(replace_all(text.substr(3), " ", ""));
    return offset ? std::optional{now + *offset} : std::nullopt;
  }
  if (text.starts_with("uts")) {
    const auto since_1970 = parse_number<std::uint32_t>(text.substr(3));
    return since_1970 ? std::optional{Time{Seconds{*since_1970}}} : std::nullopt;
  }
  const std::time_t seconds = unix_seconds(now);
  std::tm parts{};
  localtime_r(&seconds, &parts);
  parts.tm_hour = parts.tm_min = parts.tm_sec = 0;
  if (read_time_of_day(text, parts)) {
    if (tense == Tense::Future && to_time(parts) < now) ++parts.tm_mday;
    return to_time(parts);
  }
  if (read_day(text, parts)) return to_time(parts);
  for (std::size_t at = text.find_first_of("t- "); at != std::string_view::npos;
       at = text.find_first_of("t- ", at + 1)) {
    if (read_time_of_day(text.substr(at + 1), parts) && read_day(text.substr(0, at), parts))
      return to_time(parts);
  }
  return std::nullopt;
}

std::string format_date(Time time) { return format_local(time, "%Y-%m-%dT%H:%M:%S"); }

std::optional<MiB> parse_memory(std::string_view text) {
  const std::size_t unit_start = std::min(text.find_first_not_of(kDigits), text.size());
  const auto number = parse_number<std::uint32_t>(text.substr(0, unit_start));
  if (!number) return std::nullopt;
  const MiB count = *number;
  const std::string unit = upper(text.substr(unit_start));
  if (unit == "K" || unit == "KB") return (count + 1023) / 1024;
  if (unit.empty() || unit == "M" || unit == "MB") return count;
  // Nothing has an exbibyte, and staying below it keeps sums over nodes and CPUs in range.
  constexpr MiB kMost = MiB{1} << 40;
  if (unit == "G" || unit == "GB") return std::min(count << 10, kMost);
  if (unit == "T" || unit == "TB") return std::min(count << 20, kMost);
  return std::nullopt;
}

std::string format_memory(MiB size) {
  if (size == 0) return "0";
  constexpr std::string_view kUnits = "MGTP";
  std::size_t unit = 0;
  for (; size >= 1024 && size % 512 == 0 && unit + 1 < kUnits.size(); size /= 1024, ++unit) {
    if (size % 1024 != 0) return fmt::format("{}.50{}", size / 1024, kUnits[unit + 1]);
  }
  return fmt::format("{}{}", size, kUnits[unit]);
}

std::optional<int> parse_signal(std::string_view text) {
  static constexpr std::array<std::pair<std::string_view, int>, 19> kSignals{{{"HUP", SIGHUP},
                                                                              {"INT", SIGINT},
                                                                              {"QUIT", SIGQUIT},
                                                                              {"ABRT", SIGABRT},
                                                                              {"KILL", SIGKILL},
                                                                              {"ALRM", SIGALRM},
                                                                              {"TERM", SIGTERM},
                                                                              {"CHLD", SIGCHLD},
                                                                              {"USR1", SIGUSR1},
                                                                              {"USR2", SIGUSR2},
                                                                              {"PIPE", SIGPIPE},
                                                                              {"URG", SIGURG},
                                                                              {"CONT", SIGCONT},
                                                                              {"STOP", SIGSTOP},
                                                                              {"TSTP", SIGTSTP},
                                                                              {"TTIN", SIGTTIN},
                                                                              {"TTOU", SIGTTOU},
                                                                              {"XCPU", SIGXCPU},
                                                                              {"WINCH", SIGWINCH}}};
  if (const auto number = parse_number(text)) return *number > 0 && *number < NSIG ? number : std::nullopt;
  std::string name = upper(text);
  if (name.starts_with("SIG")) name.erase(0, 3);
  for (const auto& [known, number] : kSignals) {
    if (name == known) return number;
  }
  return std::nullopt;
}

}  // namespace stoker
