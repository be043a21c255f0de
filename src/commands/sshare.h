// sshare: fair shares, of which there are none.
#pragma once

#include "base/flags.h"

namespace stoker {

Result<int> sshare(Arguments arguments);

}  // namespace stoker
