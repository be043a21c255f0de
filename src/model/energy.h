// An amount of energy, and how far to trust it.
#pragma once

#include <algorithm>

#include "base/clock.h"

namespace stoker {

// Each is weaker than the one before. The numbers are stored in recordings.
enum class Basis {
  Measured,     // by a meter that covers the job's hardware and nothing else
  Apportioned,  // the job's share of a meter that covers more
  Estimated,    // by a model, or across a gap in the readings
  Unknown,
};

inline constexpr double kJoulesPerKwh = 3.6e6;

struct Energy {
  double joules = 0;
  Basis basis = Basis::Unknown;

  bool is_known() const { return basis != Basis::Unknown; }
  void weaken_to(Basis limit) { basis = std::max(basis, limit); }

  // The sum of what is known, on the weaker basis.
  Energy& operator+=(const Energy& other) {
    if (other.is_known())
      *this = is_known() ? Energy{joules + other.joules, std::max(basis, other.basis)} : other;
    return *this;
  }
};

// What was used between two times.
struct EnergySpan {
  Time from;
  Time to;
  double joules = 0;
};

}  // namespace stoker
