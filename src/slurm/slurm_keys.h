// The keys that a real Slurm takes in slurm.conf. read_cluster knows only those that mean something here.
#pragma once

#include "base/result.h"
#include "base/text.h"

namespace stoker {

// An error, which begins with `place`, if `text` is no line of settings or has a slip for a key. Otherwise
// the keys that resemble none, which a later release may have.
Result<Strings> check_slurm_keys(const std::string& text, const std::string& place);

}  // namespace stoker
