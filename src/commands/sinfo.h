// sinfo: partitions and nodes.
#pragma once

#include "base/flags.h"

namespace stoker {

std::span<const Flag> sinfo_flags();
Result<int> sinfo(Arguments arguments);

}  // namespace stoker
