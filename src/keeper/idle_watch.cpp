#include "keeper/idle_watch.h"

#include "meter/schedule.h"
#include "model/sizes.h"

namespace stoker {
namespace {

// A reading covers a second at most, so work in bursts needs many to be seen.
constexpr int kReadingsBeforeWarning = 60;
constexpr Millis kShortestInterval{250};

std::optional<Millis> warning_of(const Upkeep& policy) {
  if (policy.idle_warning) return *policy.idle_warning;
  return policy.idle_limit ? std::optional{Millis{*policy.idle_limit} / 2} : std::nullopt;
}

std::string name_idle_gpus(std::span<const int> idle, std::size_t of_all) {
  if (of_all == 1) return "its GPU";
  if (idle.size() == of_all) return fmt::format("all its {} GPUs", of_all);
  return fmt::format("{} of its {} GPUs ({})", idle.size(), of_all, join(idle, ", "));
}

}  // namespace

Millis interval_under(const Upkeep& policy, Millis usual) {
  const auto warning = warning_of(policy);
  if (!warning) return usual;
  const Millis longest = std::clamp(*warning / kReadingsBeforeWarning, kShortestInterval, kUsualInterval);
  return usual == 0ms ? longest : std::min(usual, longest);
}

IdleWatch::IdleWatch(const Upkeep& policy)
    : warning_(warning_of(policy)),
      limit_(policy.idle_limit),
      longest_gap_(3 * interval_under(policy, 0ms) + 3s) {}

std::optional<IdleWatch::Verdict> IdleWatch::take(std::span<const std::optional<int>> percents,
                                                  Steady::time_point now) {
  if (!warning_) return std::nullopt;
  if (now - std::exchange(last_, now) > longest_gap_) spells_.clear();
  spells_.resize(percents.size());
  std::vector<int> warned;
  std::vector<int> overdue;
  for (int gpu = 0; gpu < std::ssize(percents); ++gpu) {
    std::optional<Spell>& spell = spells_[gpu];
    if (percents[gpu] != 0) {
      spell.reset();
    } else if (!spell) {
      spell = {now};
    } else if (!spell->warned && now - spell->began >= *warning_) {
      spell->warned = now;
      warned.push_back(gpu);
    } else if (spell->warned && limit_ && now - *spell->warned >= *limit_ - *warning_) {
      overdue.push_back(gpu);
    }
  }
  if (!overdue.empty()) {
    return Verdict{true, fmt::format("left {} idle for {}, which is the most that GpuIdleLimit allows",
                                     name_idle_gpus(overdue, percents.size()), human_duration(*limit_))};
  }
  if (warned.empty()) return std::nullopt;
  return Verdict{false, fmt::format("has left {} idle for {}{}", name_idle_gpus(warned, percents.size()),
                                    human_duration(*warning_),
                                    limit_ ? fmt::format(", and will be ended if that goes on for another {}",
                                                         human_duration(*limit_ - *warning_))
                                           : "")};
}

}  // namespace stoker
