#pragma once

#include "base/flags.h"

namespace stoker {

Result<int> scancel(Arguments arguments);

}  // namespace stoker
