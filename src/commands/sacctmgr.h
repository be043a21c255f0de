// sacctmgr: shows and changes the accounts, users and QOS.
#pragma once

#include "base/flags.h"

namespace stoker {

Result<int> sacctmgr(Arguments arguments);

}  // namespace stoker
