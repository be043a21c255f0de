// squeue: the jobs or steps in the queue.
#pragma once

#include "base/flags.h"

namespace stoker {

std::span<const Flag> squeue_flags();
Result<int> squeue(Arguments arguments);

}  // namespace stoker
