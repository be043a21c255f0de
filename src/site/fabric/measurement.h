// One size of an all-reduce: a pass that checks every element, and then the timed ones.
#pragma once

#include "site/fabric/collective.h"
#include "site/fabric/settings.h"

namespace stoker::fabric {

struct Measurement {
  std::int64_t nanoseconds = 0;  // of all iterations together
  std::int64_t wrong = 0;
};

Result<Measurement> measure(Collective& collective, Share share, Buffer from, std::size_t elements,
                            const Settings& settings);

}  // namespace stoker::fabric
