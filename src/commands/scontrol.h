#pragma once

#include "base/flags.h"

namespace stoker {

Result<int> scontrol(Arguments arguments);

}  // namespace stoker
