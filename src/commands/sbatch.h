#pragma once

#include "base/flags.h"

namespace stoker {

Result<int> sbatch(Arguments arguments);

}  // namespace stoker
