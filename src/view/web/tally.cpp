#include "view/web/tally.h"

#include <ctime>

#include "report/figures.h"

namespace stoker::web {

void Used::add(const Run& run, double share) {
  const double hours = share * std::chrono::duration<double, std::ratio<3600>>{run.elapsed}.count();
  ++jobs;
  gpu_hours += run.is_virtual ? 0 : (run.gpus + run.shared_gpus) * hours;
  cpu_hours += run.cpus * hours;
  if (!run.figures || !run.figures->energy.is_known()) {
    ++unmetered;
    return;
  }
  energy += {share * run.figures->energy.joules, run.figures->energy.basis};
  if (run.figures->grams) add_known(grams, {share * *run.figures->grams});
}

Used& Used::operator+=(const Used& other) {
  jobs += other.jobs;
  unmetered += other.unmetered;
  gpu_hours += other.gpu_hours;
  cpu_hours += other.cpu_hours;
  energy += other.energy;
  add_known(grams, other.grams);
  return *this;
}

std::vector<Time> period_bounds(Period period, int count, Time now) {
  const std::time_t seconds = unix_seconds(now);
  std::tm today{};
  localtime_r(&seconds, &today);
  std::vector<Time> bounds;
  for (int step = 1 - count; step <= 1; ++step) {
    std::tm start{.tm_mday = period == Period::Day ? today.tm_mday + step : 1,
                  .tm_mon = today.tm_mon + (period == Period::Month ? step : 0),
                  .tm_year = today.tm_year,
                  .tm_isdst = -1};
    const Time this_hour = Time{Seconds{seconds - today.tm_sec}} - Minutes{today.tm_min};
    bounds.push_back(period == Period::Hour ? this_hour + step * 1h : Time{Seconds{std::mktime(&start)}});
  }
  return bounds;
}

void Tally::add(const Run& run) {
  if (!run.started) return;
  const Time start = *run.started;
  const Time end = std::max(run.ended, start + 1ms);
  if (end <= bounds.front() || start >= bounds.back()) return;
  const auto part_between = [&](Time from, Time to) {
    return in_seconds(std::min(end, to) - std::max(start, from)) / in_seconds(end - start);
  };
  Share& share = shares[run.*whose];
  share.by_period.resize(bounds.size() - 1);
  share.in_all.add(run, part_between(bounds.front(), bounds.back()));
  const auto first = std::max<std::size_t>(std::ranges::upper_bound(bounds, start) - bounds.begin(), 1) - 1;
  for (std::size_t i = first; i < share.by_period.size() && bounds[i] < end; ++i)
    share.by_period[i].add(run, part_between(bounds[i], bounds[i + 1]));
  has_virtual_gpus |= run.is_virtual && run.has_gpu();
  has_shards |= run.shards > 0;
}

}  // namespace stoker::web
