// sacct: jobs and steps, past and present.
#pragma once

#include "base/flags.h"

namespace stoker {

std::span<const Flag> sacct_flags();
Result<int> sacct(Arguments arguments);

}  // namespace stoker
