// From the readings of an energy counter to a figure for a whole job.
#pragma once

#include <optional>
#include <vector>

#include "model/energy.h"

namespace stoker {

// Energy in slots of five minutes from a job's start: fine enough for a grid's hourly figures.
class EnergyShape {
 public:
  // Evenly over that time.
  void add(Millis from, Millis to, double joules);
  void add(const EnergyShape& other);
  // Scaled to add up to `joules`.
  std::vector<EnergySpan> spans(Time started, Millis duration, double joules) const;

 private:
  std::vector<double> slots_;
};

// The time to account for.
struct Coverage {
  Millis end{0};
  // While a recording is written, or where it was cut, the last readings may lag by this much.
  Millis lag{0};
};

class EnergyAccount {
 public:
  void add(Millis at, double joules_so_far, Basis basis, std::optional<double> watts = std::nullopt);

  // The sensor has filled in this much time itself.
  void note_guessed(Millis so_far) { guessed_ = so_far; }

  // That, and the time before the first reading and after the last, if it is enough to matter.
  std::optional<Millis> gap(const Coverage& coverage) const;
  // The gap is filled in at the power that was seen, and makes the figure an estimate.
  Energy total(const Coverage& coverage) const;
  const EnergyShape& shape() const { return shape_; }

 private:
  Millis head(const Coverage& coverage) const;
  Millis tail(const Coverage& coverage) const;

  std::optional<Millis> first_;
  std::optional<double> first_watts_;
  Millis last_{0};
  Millis guessed_{0};
  double joules_ = 0;
  double last_watts_ = 0;
  Basis basis_ = Basis::Measured;
  EnergyShape shape_;
};

}  // namespace stoker
