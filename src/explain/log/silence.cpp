#include "explain/log/silence.h"

#include "explain/log/log_line.h"
#include "explain/log/matcher.h"

namespace stoker::explain {
namespace {

constexpr Minutes kShortestSilence{20};
// Of the longest pause between the lines before it.
constexpr int kTimesTheUsualPause = 5;
// A program's clock and Slurm's may be in different zones, which lie multiples of this apart.
constexpr Minutes kZoneStep{30};
constexpr std::size_t kMostLastWords = 200;

Seconds from_until(Seconds earlier, Seconds later) { return (later - earlier + 24h) % 24h; }

}  // namespace

std::optional<Silence> silence_before(std::string_view preceding, std::int64_t number,
                                      std::string_view ending) {
  const auto end = time_of_day_in(text_after(ending, "CANCELLED AT "));
  if (!end) return std::nullopt;
  Silence silence;
  std::vector<Seconds> stamps;  // the latest first
  const std::vector<std::string_view> lines = split(preceding, '\n');
  std::string plain;
  for (auto line = lines.rbegin(); line != lines.rend(); ++line, --number) {
    decolour(*line, plain);
    if (trim(plain).empty() || match_line(plain)) continue;
    const auto stamp = time_of_day_in(plain);
    // It may have been written at any time since.
    if (!stamp && stamps.empty()) return std::nullopt;
    if (!stamp) continue;
    if (stamps.empty()) silence = {from_until(*stamp, *end), number, shortened(trim(plain), kMostLastWords)};
    stamps.push_back(*stamp);
  }
  if (stamps.size() < 2) return std::nullopt;
  Seconds pause{0};
  for (std::size_t i = 1; i < stamps.size(); ++i) {
    // Ranks' lines are not quite in order.
    if (const Seconds one = from_until(stamps[i], stamps[i - 1]); one < 12h) pause = std::max(pause, one);
  }
  const bool may_be_zones = (silence.length + 5s) % kZoneStep <= std::min<Seconds>(pause, 2min) + 10s;
  if (silence.length < kShortestSilence || silence.length < kTimesTheUsualPause * pause || may_be_zones ||
      silence.length > 24h - kShortestSilence)
    return std::nullopt;
  return silence;
}

}  // namespace stoker::explain
