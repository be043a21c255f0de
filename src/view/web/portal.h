// The portal's addresses. None of them names a file.
#pragma once

#include "view/web/http/message.h"
#include "view/web/watch.h"

namespace stoker::web {

// For a request that has passed the gate.
Response answer(const Request& request, std::string_view token, Watch& watch);

}  // namespace stoker::web
