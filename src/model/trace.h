#pragma once

#include <cstddef>
#include <vector>

namespace stoker {

// A quantity over time, in bounded room: as it grows, neighbouring points merge.
class Trace {
 public:
  struct Point {
    double seconds = 0;  // since the job started
    double mean = 0;
    double low = 0;
    double high = 0;
    int samples = 1;

    void merge(const Point& other);
  };

  // With no room it stays empty.
  Trace() = default;
  explicit Trace(std::size_t most_points) : most_points_(most_points) {}

  // In order of time.
  void add(double seconds, double value);
  // For a node whose clock began later than the job's.
  void delay(double seconds);

  const std::vector<Point>& points() const { return points_; }
  bool empty() const { return points_.empty(); }

 private:
  void absorb(const Point& point);

  std::size_t most_points_ = 0;
  double slot_seconds_ = 1.0 / 16;  // a slot has at most one point
  std::vector<Point> points_;
};

}  // namespace stoker
