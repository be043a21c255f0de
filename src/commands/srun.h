#pragma once

#include "base/flags.h"

namespace stoker {

Result<int> srun(Arguments arguments);

}  // namespace stoker
