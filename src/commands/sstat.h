// sstat: what running steps have used.
#pragma once

#include "base/flags.h"

namespace stoker {

Result<int> sstat(Arguments arguments);

}  // namespace stoker
