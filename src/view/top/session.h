// stoker top, from the first picture to the last key.
#pragma once

#include "view/top/gatherer.h"

namespace stoker::top {

// On the terminal, or else one snapshot. `named` may be empty.
Result<int> watch(Gatherer::Sources sources, std::vector<JobRecord> named, Interest interest);

}  // namespace stoker::top
