// The doctor's findings for people and for programs.
#pragma once

#include "site/setup/doctor.h"

namespace stoker {

std::string health_as_text(std::string_view node, std::span<const HealthFinding> findings);
// `action` is what was done to the node, if anything.
std::string health_as_json(const std::string& node, std::span<const HealthFinding> findings,
                           const std::string& action);

}  // namespace stoker
