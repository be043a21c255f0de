// sprio: the priorities of waiting jobs.
#pragma once

#include "base/flags.h"

namespace stoker {

Result<int> sprio(Arguments arguments);

}  // namespace stoker
