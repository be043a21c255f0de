#include "meter/energy_account.h"

#include <numeric>

namespace stoker {
namespace {

constexpr Millis kSlot = 5min;
// A last reading that came later than this after the job's end has counted what was not the job's.
constexpr Millis kUsualDelay{100};

// Sensors are opened after the job has started.
Millis usual_head(Millis duration) { return std::clamp<Millis>(duration / 10, 250ms, 1s); }

}  // namespace

void EnergyShape::add(Millis from, Millis to, double joules) {
  from = std::max(from, 0ms);
  to = std::max(to, from + 1ms);
  const auto last = static_cast<std::size_t>((to - 1ms) / kSlot);
  if (slots_.size() <= last) slots_.resize(last + 1);
  for (auto slot = from / kSlot; slot * kSlot < to; ++slot) {
    const Millis within = std::min(to, (slot + 1) * kSlot) - std::max(from, slot * kSlot);
    slots_[slot] += joules * in_seconds(within) / in_seconds(to - from);
  }
}

void EnergyShape::add(const EnergyShape& other) {
  slots_.resize(std::max(slots_.size(), other.slots_.size()));
  for (std::size_t slot = 0; slot < other.slots_.size(); ++slot) slots_[slot] += other.slots_[slot];
}

std::vector<EnergySpan> EnergyShape::spans(Time started, Millis duration, double joules) const {
  const double sum = std::reduce(slots_.begin(), slots_.end());
  if (sum <= 0) return {{started, started + duration, joules}};
  std::vector<EnergySpan> spans;
  for (std::int64_t slot = 0; slot < std::ssize(slots_); ++slot) {
    const Millis from = std::min(slot * kSlot, duration);
    spans.push_back(
        {started + from, started + std::min(from + kSlot, duration), slots_[slot] * joules / sum});
  }
  return spans;
}

void EnergyAccount::add(Millis at, double joules_so_far, Basis basis, std::optional<double> watts) {
  if (!first_) {
    first_ = last_ = at;
    first_watts_ = watts;
  }
  if (at > last_) last_watts_ = std::max(joules_so_far - joules_, 0.0) / in_seconds(at - last_);
  if (joules_so_far > joules_) {
    shape_.add(last_, at, joules_so_far - joules_);
    joules_ = joules_so_far;
  }
  // The first reading adds nothing, so its basis says nothing.
  if (at > *first_) basis_ = std::max(basis_, basis);
  last_ = std::max(last_, at);
}

Millis EnergyAccount::head(const Coverage& coverage) const {
  return std::max(std::min(first_.value_or(0ms), coverage.end), 0ms);
}

Millis EnergyAccount::tail(const Coverage& coverage) const {
  return coverage.end - last_ > coverage.lag ? coverage.end - last_ : 0ms;
}

std::optional<Millis> EnergyAccount::gap(const Coverage& coverage) const {
  const Millis trifle = coverage.end / 100;
  if (head(coverage) <= std::max(trifle, usual_head(coverage.end)) && guessed_ + tail(coverage) <= trifle)
    return std::nullopt;
  return head(coverage) + guessed_ + tail(coverage);
}

Energy EnergyAccount::total(const Coverage& coverage) const {
  if (!first_) return {};
  const bool has_ended = coverage.lag == 0ms;
  if (last_ == *first_ || (has_ended && *first_ >= coverage.end + kUsualDelay))
    return first_watts_ ? Energy{*first_watts_ * in_seconds(coverage.end), Basis::Estimated} : Energy{};
  const double mean_watts = joules_ / in_seconds(last_ - *first_);
  Energy energy{joules_ + first_watts_.value_or(mean_watts) * in_seconds(head(coverage)) +
                    mean_watts * in_seconds(tail(coverage)),
                basis_};
  if (has_ended && last_ > coverage.end + kUsualDelay)
    energy.joules = std::max(energy.joules - last_watts_ * in_seconds(last_ - coverage.end), 0.0);
  if (gap(coverage)) energy.weaken_to(Basis::Estimated);
  return energy;
}

}  // namespace stoker
