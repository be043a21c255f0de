// scontrol show: jobs, steps, nodes, partitions, the configuration and host lists.
#pragma once

#include "base/flags.h"

namespace stoker {

struct ShowStyle {
  bool details = false;
  bool oneliner = false;
};

// `words` are those after "show". Host lists need no engine.
Result<int> scontrol_show(Arguments words, ShowStyle style);

}  // namespace stoker
