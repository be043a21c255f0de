#include "sched/tally.h"

#include <cmath>
#include <ctime>
#include <numbers>

#include "slurm/limit_keys.h"

namespace stoker {

double Charge::seconds_left(Time now) const {
  return std::max(0.0, in_seconds(is_suspended ? time_left : time_left - (now - counted_at)));
}

// What is left at the end of that span of one unit used throughout it.
double Tally::weighted_seconds(Millis span) const {
  if (decay_.half_life == 0min) return in_seconds(span);
  const double mean_life = in_seconds(decay_.half_life) / std::numbers::ln2;
  return -mean_life * std::expm1(-in_seconds(span) / mean_life);
}

void Tally::advance(Time now, const Decay& decay) {
  decay_ = {decays ? decay.half_life : 0min, decay.period_start};
  if (now <= as_of_) return;
  const bool is_reset = as_of_ < decay_.period_start;
  const Millis span = now - std::max(as_of_, decay_.period_start);
  const double kept = is_reset ? 0
                      : decay_.half_life == 0min
                          ? 1
                          : std::exp2(-in_seconds(span) / in_seconds(decay_.half_life));
  const double added = weighted_seconds(span);
  for (auto& [tres, figures] : figures_) figures.used = figures.used * kept + figures.rate * added;
  as_of_ = now;
}

void Tally::add(const Charge& charge) {
  running_.emplace(charge.job, &charge);
  for (const std::string& node : charge.nodes) ++nodes_[node];
  for (const auto& [tres, count] : charge.amounts) {
    Figures& figures = figures_[tres];
    figures.held += count;
    if (!charge.is_suspended) figures.rate += static_cast<double>(count) * charge.factor;
  }
}

void Tally::remove(const Charge& charge, Time ended) {
  running_.erase(charge.job);
  for (const std::string& node : charge.nodes) {
    if (--nodes_.at(node) == 0) nodes_.erase(node);
  }
  const double too_long = weighted_seconds(std::max(0ms, as_of_ - std::max(ended, decay_.period_start)));
  for (const auto& [tres, count] : charge.amounts) {
    Figures& figures = figures_.at(tres);
    const double rate = charge.is_suspended ? 0 : static_cast<double>(count) * charge.factor;
    figures.held -= count;
    figures.rate = figures.held == 0 ? 0 : std::max(0.0, figures.rate - rate);
    figures.used = std::max(0.0, figures.used - rate * too_long);
  }
}

void Tally::forget_jobs() {
  running_.clear();
  nodes_.clear();
  submitted = 0;
  for (auto& [tres, figures] : figures_) figures = {.used = figures.used};
}

std::int64_t Tally::held(std::string_view tres) const {
  if (tres == "node") return std::ssize(nodes_);
  const auto found = figures_.find(tres);
  return found == figures_.end() ? 0 : found->second.held;
}

double Tally::used_seconds(std::string_view tres) const {
  const auto found = figures_.find(tres);
  return found == figures_.end() ? 0 : found->second.used;
}

double Tally::booked_seconds(std::string_view tres) const {
  double seconds = 0;
  for (const auto& [id, charge] : running_) {
    seconds += static_cast<double>(find_tres(charge->amounts, tres).value_or(0)) * charge->factor *
               charge->seconds_left(as_of_);
  }
  return seconds;
}

Spending Tally::spending(std::string key) const {
  Spending spending{std::move(key), as_of_};
  for (const auto& [tres, figures] : figures_) spending.uses.push_back({tres, figures.used});
  return spending;
}

void Tally::restore(const Spending& spending) {
  as_of_ = spending.as_of;
  for (auto& [tres, figures] : figures_) figures.used = 0;
  for (const TresUse& use : spending.uses) figures_[use.tres].used = use.seconds;
}

Time start_of_period(ResetPeriod period, Time now) {
  if (period == ResetPeriod::Never) return {};
  const std::time_t seconds = unix_seconds(now);
  std::tm day{};
  localtime_r(&seconds, &day);
  day.tm_sec = day.tm_min = day.tm_hour = 0;
  day.tm_isdst = -1;
  if (period == ResetPeriod::Weekly) day.tm_mday -= day.tm_wday;
  if (period >= ResetPeriod::Monthly) day.tm_mday = 1;
  if (period == ResetPeriod::Quarterly) day.tm_mon -= day.tm_mon % 3;
  if (period == ResetPeriod::Yearly) day.tm_mon = 0;
  return std::min<Time>(now, Time{Seconds{std::mktime(&day)}});
}

}  // namespace stoker
