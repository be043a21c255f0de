#include "meter/energy_tally.h"

#include <algorithm>
#include <utility>

namespace stoker {
namespace {

// Real counters move at least ten times a second.
constexpr auto kStuckAfter = 5s;
constexpr auto kTrustedStuckAfter = 15s;
// Power that is integrated is read at least once a second.
constexpr auto kOutage = 3s;

ModuleSplit::Pair split_power(double total, double idle, ModuleSplit::Pair weights) {
  const double even = std::min(total, idle);
  const double sum = weights[0] + weights[1];
  const double first = even / 2 + (total - even) * (sum > 0 ? weights[0] / sum : 0.5);
  return {first, total - first};
}

}  // namespace

void EnergyTally::add(Elapsed at, std::optional<double> counter_joules, std::optional<double> watts) {
  if (watts) {
    const double step = last_power_ ? (last_power_->value + *watts) / 2 * (at - last_power_->at).count() : 0;
    integrated_ += step;
    uncounted_ += step;
    if (last_power_ && at - last_power_->at > kOutage) unread_ += at - last_power_->at;
    last_power_ = {at, *watts};
  }
  if (counter_joules) count(at, *counter_joules);

  const bool is_doubted = counter_ == Counter::Doubted && integrated_ > 0;
  const bool is_stuck =
      uncounted_ > 0 && last_count_ && at - last_count_->at > (is_doubted ? kStuckAfter : kTrustedStuckAfter);
  const bool is_counting = counter_joules.value_or(0) > 0 && !is_stuck;
  const double by_counter = counted_ + (is_counting ? 0 : uncounted_);
  const bool is_absurd = is_doubted && (by_counter < integrated_ / 10 || by_counter > integrated_ * 10);

  is_current_ = watts || (is_counting && !is_absurd);
  if (is_current_) is_integrating_ = !is_counting || is_absurd;
  joules_ = std::max(joules_, is_absurd ? integrated_ : by_counter);
  watts_ = watts || !is_current_ ? watts : counted_watts_;
}

void EnergyTally::count(Elapsed at, double counter_joules) {
  if (last_count_ && (counter_joules == 0 || counter_joules == last_count_->value)) return;
  if (last_count_ && counter_joules > last_count_->value) {
    const double step = counter_joules - last_count_->value;
    counted_ += step;
    if (at > last_count_->at) counted_watts_ = step / (at - last_count_->at).count();
  } else {
    // The first value, or the first since a reset: only power can say what came before.
    counted_ += uncounted_;
    guessed_ += unread_;
  }
  uncounted_ = 0;
  unread_ = 0s;
  last_count_ = {at, counter_joules};
}

void ModuleSplit::add(Elapsed at, double module_joules, Pair activity) {
  const double seconds = (at - at_.value_or(at)).count();
  seconds_ += seconds;
  for (const int die : {0, 1}) work_[die] += (activity_[die] + activity[die]) / 2 * seconds;
  at_ = at;
  activity_ = activity;

  const double step = module_joules - joules_[0] - joules_[1];
  if (step < 1e-6) return;
  const Pair shares = split_power(step, kIdleWatts * std::exchange(seconds_, 0), std::exchange(work_, {}));
  for (const int die : {0, 1}) joules_[die] += shares[die];
}

ModuleSplit::Pair ModuleSplit::watts(double module_watts) const {
  return split_power(module_watts, kIdleWatts, activity_);
}

bool WrappingCounter::add(Elapsed at, double counter_joules, std::optional<double> range_joules) {
  if (!last_) first_at_ = last_at_ = at;
  double step = counter_joules - last_.value_or(counter_joules);
  bool is_known = true;
  if (step < 0) {
    // A reset, as after sleep, falls too. Taken for a wrap, it would mean a power that no CPU draws.
    const double usual_watts = joules_ > 0 ? joules_ / (last_at_ - first_at_).count() : 0;
    const double most = std::max(2000.0, 100 * usual_watts) * std::max((at - last_at_).count(), 1.0);
    step += range_joules.value_or(0);
    is_known = step >= 0 && (step <= most || joules_ == 0);
  }
  if (is_known) joules_ += step;
  last_ = counter_joules;
  last_at_ = at;
  return is_known;
}

Millis polling_gap(Elapsed age, Millis interval) {
  const Millis longest = interval > 0ms ? std::clamp<Millis>(interval / 10, 20ms, 1s) : 1s;
  return std::clamp<Millis>(std::chrono::floor<Millis>(age / 200), 20ms, longest);
}

}  // namespace stoker
