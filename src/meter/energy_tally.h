// From a sensor's readings to the energy used since the first. Pure.
#pragma once

#include <array>
#include <optional>

#include "base/clock.h"

namespace stoker {

using Elapsed = std::chrono::duration<double>;

// A GPU's energy: by its counter, and by its power wherever the counter fails.
class EnergyTally {
 public:
  enum class Counter {
    Trusted,
    // Believed while it moves, and stays within a tenth to ten times the integral of power.
    Doubted,
  };

  explicit EnergyTally(Counter counter) : counter_(counter) {}

  // A counter of 0 is how some drivers say that they have none.
  void add(Elapsed at, std::optional<double> counter_joules, std::optional<double> watts);

  // Both are absent when the latest reading was of no use. The energy never falls.
  std::optional<double> joules() const { return is_current_ ? std::optional{joules_} : std::nullopt; }
  std::optional<double> watts() const { return watts_; }
  // The time that only a straight line between two distant readings of power accounts for.
  Millis guessed() const { return std::chrono::floor<Millis>(guessed_ + (is_integrating_ ? unread_ : 0s)); }
  // Whether the result depends on how often power is read.
  bool is_integrating() const { return is_integrating_; }

 private:
  struct Point {
    Elapsed at{0};
    double value = 0;
  };

  void count(Elapsed at, double counter_joules);

  Counter counter_;
  std::optional<Point> last_power_;
  std::optional<Point> last_count_;  // from when it took this value
  double integrated_ = 0;
  double counted_ = 0;    // up to last_count_
  double uncounted_ = 0;  // integrated since then
  Elapsed guessed_{0};    // up to last_count_
  Elapsed unread_{0};     // since then
  double joules_ = 0;
  std::optional<double> watts_;
  std::optional<double> counted_watts_;
  bool is_current_ = false;
  bool is_integrating_ = false;
};

// Shares an MI250 module's energy between its dies: what it draws at rest evenly, and the rest by activity.
class ModuleSplit {
 public:
  static constexpr double kIdleWatts = 95;
  using Pair = std::array<double, 2>;

  void add(Elapsed at, double module_joules, Pair activity);

  // They add up to the module's.
  Pair joules() const { return joules_; }
  Pair watts(double module_watts) const;

 private:
  std::optional<Elapsed> at_;
  Pair activity_{};
  // Since the module's energy last moved, which may be several readings ago.
  double seconds_ = 0;
  Pair work_{};
  Pair joules_{};
};

// A counter of the host's. RAPL's start again from 0 at the end of their range.
class WrappingCounter {
 public:
  // False when the energy since the last reading cannot be told, and is left out.
  bool add(Elapsed at, double counter_joules, std::optional<double> range_joules);

  double joules() const { return joules_; }

 private:
  std::optional<double> last_;
  Elapsed first_at_{0};
  Elapsed last_at_{0};
  double joules_ = 0;
};

// How long a sensor that integrates may go unread. A step in power between two readings costs at most a
// quarter of a percent of the step over the job so far, once that is four seconds.
Millis polling_gap(Elapsed age, Millis interval);

}  // namespace stoker
