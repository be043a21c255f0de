// sacct: jobs and steps, past and present.
#pragma once

#include "base/flags.h"

namespace stoker {

Result<int> sacct(Arguments arguments);

}  // namespace stoker
