// Our commands never send a count of 0 or a backward range, and the queue relies on that. But anybody can
// write to a shared engine's socket. Pure.
#pragma once

#include "wire/codec.h"

namespace stoker {

Result<> check_well_formed(const Message& request);

}  // namespace stoker
