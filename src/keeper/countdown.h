#pragma once

#include <optional>
#include <utility>

#include "base/clock.h"

namespace stoker {

// Running time against a limit that may move. Pure: the time is always passed in.
class Countdown {
 public:
  using Moment = Steady::time_point;

  Countdown(Moment start, std::optional<Millis> limit) : start_(start), limit_(limit) {}

  void set_limit(std::optional<Millis> limit) { limit_ = limit; }
  bool is_paused() const { return paused_since_.has_value(); }

  void pause(Moment now) {
    if (!paused_since_) paused_since_ = now;
  }
  void resume(Moment now) {
    if (paused_since_) start_ += now - *std::exchange(paused_since_, std::nullopt);
  }

  // When only `lead` will be left. Never, while it is paused or has no limit.
  std::optional<Moment> due(Millis lead = 0ms) const {
    constexpr std::chrono::years kBeyondTheClock{200};
    if (!limit_ || paused_since_ || *limit_ > kBeyondTheClock) return std::nullopt;
    return start_ + *limit_ - lead;
  }

 private:
  Moment start_;
  std::optional<Millis> limit_;
  std::optional<Moment> paused_since_;
};

inline bool has_come(std::optional<Steady::time_point> moment) { return moment && *moment <= Steady::now(); }

}  // namespace stoker
