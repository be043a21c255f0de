// sinfo: partitions and nodes.
#pragma once

#include "base/flags.h"

namespace stoker {

Result<int> sinfo(Arguments arguments);

}  // namespace stoker
