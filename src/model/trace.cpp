#include "model/trace.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace stoker {

void Trace::add(double seconds, double value) {
  if (most_points_ == 0) return;
  absorb({seconds, value, value, value});
  while (points_.size() > most_points_) {
    slot_seconds_ *= 2;
    for (const Point& point : std::exchange(points_, {})) absorb(point);
  }
}

void Trace::absorb(const Point& point) {
  // A point's time is the mean of its samples', and so lies within its slot.
  const auto slot = [&](const Point& one) { return std::floor(std::max(one.seconds, 0.0) / slot_seconds_); };
  if (points_.empty() || slot(point) > slot(points_.back())) return points_.push_back(point);
  Point& last = points_.back();
  last.samples += point.samples;
  const double weight = static_cast<double>(point.samples) / last.samples;
  last.seconds += weight * (point.seconds - last.seconds);
  last.mean += weight * (point.mean - last.mean);
  last.low = std::min(last.low, point.low);
  last.high = std::max(last.high, point.high);
}

void Trace::delay(double seconds) {
  for (Point& point : points_) point.seconds += seconds;
}

}  // namespace stoker
