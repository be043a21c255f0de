// Judging a node against its configuration. Pure.
#pragma once

#include "site/setup/examination.h"

namespace stoker {

enum class Health { Ok, Skipped, Warning, Fault };

struct HealthFinding {
  std::string_view check;
  Health health = Health::Ok;
  std::string message;
  std::string remedy;
  // Trouble between a node and its controller may be the controller's, and would take every node out.
  bool may_drain = true;
};

// At least one for each check.
std::vector<HealthFinding> judge_node(const Examination& seen);

}  // namespace stoker
