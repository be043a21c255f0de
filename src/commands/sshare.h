// sshare: each association's share and usage.
#pragma once

#include "base/flags.h"

namespace stoker {

Result<int> sshare(Arguments arguments);

}  // namespace stoker
