// One thread reads all requests, so a caller without the token costs no thread however long it lingers. Each
// request that passes the gate is answered on a thread of its own, which may wait.
#pragma once

#include "base/fd.h"
#include "view/web/http/message.h"

namespace stoker::web {

struct Listener {
  Fd socket;
  std::uint16_t port = 0;
};

// On 127.0.0.1. Port 0 is any free one.
Result<Listener> listen_on_loopback(std::uint16_t port);

using Handler = std::function<Response(const Request&)>;

// Returns when `interrupt` is readable. Threads may still be in the handler then.
void serve(const Listener& listener, std::string_view token, const Handler& handler, int interrupt);

}  // namespace stoker::web
