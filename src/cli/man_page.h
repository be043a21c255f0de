// The catalogue as manual pages. Every name begins with "stoker", so that none hides a page of Slurm's.
#pragma once

#include "cli/catalogue.h"

namespace stoker {

// "stoker-cluster-init"
std::string man_page_name(const Topic& topic);
// In roff, for section 1. `date` is as 2026-01-31.
std::string man_page(const Topic& topic, std::string_view date);

}  // namespace stoker
