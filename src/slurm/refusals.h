// Slurm's phrases that several stages refuse a request with. Each adds what did not fit.
#pragma once

#include "base/result.h"

namespace stoker {

inline constexpr std::string_view kNoSuchNodes = "Requested node configuration is not available";

inline Failure no_such_nodes() { return fail("{}", kNoSuchNodes); }
inline Failure bad_gres() { return fail("Invalid generic resource (gres) specification"); }

}  // namespace stoker
