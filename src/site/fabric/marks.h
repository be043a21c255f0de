// The bus bandwidths that healthy hardware is known to reach. Pure.
#pragma once

#include "site/fabric/run.h"
#include "site/fabric/settings.h"

namespace stoker::fabric {

// Below this size, bandwidth is still climbing and no mark applies.
inline constexpr std::int64_t kLargeBytes = kGibibyte;
// The marks are for 8 or 16 GiB, and good runs fall a few percent short of them.
inline constexpr double kShareOfMark = 0.9;

struct Mark {
  double bus_bandwidth = 0;
  std::string source;  // "the mark for 8 x MI300X in one node"

  bool is_met_by(double measured) const { return measured >= kShareOfMark * bus_bandwidth; }
};

// The error says why these ranks have none.
Result<Mark> known_mark(const Run& run);

}  // namespace stoker::fabric
