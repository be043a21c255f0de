// sacctmgr: the queries that Slurm's clients make of the accounts.
#pragma once

#include "base/flags.h"

namespace stoker {

Result<int> sacctmgr(Arguments arguments);

}  // namespace stoker
