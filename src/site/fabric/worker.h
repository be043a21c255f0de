#pragma once

#include "site/fabric/network.h"
#include "site/fabric/seat.h"
#include "site/fabric/settings.h"

namespace stoker::fabric {

// Carries out the orders of one test until its agent hangs up. `conductor` is the address that reaches it.
void serve_as_worker(Line agent, const Seat& seat, const Settings& settings, const std::string& conductor);

}  // namespace stoker::fabric
