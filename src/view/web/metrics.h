#pragma once

#include "view/web/watch.h"

namespace stoker::web {

// Prometheus's text format. What is unknown has no sample.
std::string metrics_text(Watch& watch);

}  // namespace stoker::web
