#pragma once

#include "base/flags.h"

namespace stoker {

Result<int> sbcast(Arguments arguments);

}  // namespace stoker
