// sshare: fair shares, of which there are none.
#pragma once

#include "base/flags.h"

namespace stoker {

std::span<const Flag> sshare_flags();
Result<int> sshare(Arguments arguments);

}  // namespace stoker
