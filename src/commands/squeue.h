// squeue: the jobs or steps in the queue.
#pragma once

#include "base/flags.h"

namespace stoker {

Result<int> squeue(Arguments arguments);

}  // namespace stoker
