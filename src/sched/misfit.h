#pragma once

#include "sched/placement.h"

namespace stoker {

// For a want that does not fit the idle cluster: what does not fit, and what would, a sentence a line.
std::string explain_misfit(const Cluster& cluster, std::span<const NodeInventory> inventory,
                           const Want& want);

}  // namespace stoker
