#pragma once

#include "base/flags.h"

namespace stoker {

Result<int> salloc(Arguments arguments);

}  // namespace stoker
