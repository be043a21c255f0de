// sacctmgr: the queries that Slurm's clients make of the accounts.
#pragma once

#include "base/flags.h"

namespace stoker {

std::span<const Flag> sacctmgr_flags();
Result<int> sacctmgr(Arguments arguments);

}  // namespace stoker
