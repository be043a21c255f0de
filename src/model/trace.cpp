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
  points_.back().merge(point);
}

void Trace::Point::merge(const Point& other) {
  samples += other.samples;
  const double weight = static_cast<double>(other.samples) / samples;
  seconds += weight * (other.seconds - seconds);
  mean += weight * (other.mean - mean);
  low = std::min(low, other.low);
  high = std::max(high, other.high);
}

void Trace::delay(double seconds) {
  for (Point& point : points_) point.seconds += seconds;
}

}  // namespace stoker
