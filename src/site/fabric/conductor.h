#pragma once

#include "site/fabric/crew.h"
#include "site/fabric/judgement.h"

namespace stoker::fabric {

// Sweeps the sizes on all nodes together, printing the table as it goes unless JSON is wanted, and then
// looks for a node at fault. An error means that no test could begin.
Result<Judgement> conduct(Crew& crew, const Seat& seat, const Settings& settings);

}  // namespace stoker::fabric
