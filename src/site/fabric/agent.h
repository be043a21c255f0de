#pragma once

#include "site/fabric/seat.h"
#include "site/fabric/settings.h"

namespace stoker::fabric {

// Finds the conductor and passes its orders to workers, until it says goodbye.
Result<> attend(const Seat& seat, const Settings& settings);

}  // namespace stoker::fabric
