// sprio: the priorities of waiting jobs.
#pragma once

#include "base/flags.h"

namespace stoker {

std::span<const Flag> sprio_flags();
Result<int> sprio(Arguments arguments);

}  // namespace stoker
