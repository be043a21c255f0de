// sstat: what running steps have used.
#pragma once

#include "base/flags.h"

namespace stoker {

std::span<const Flag> sstat_flags();
Result<int> sstat(Arguments arguments);

}  // namespace stoker
