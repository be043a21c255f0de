#pragma once

#include "view/web/lane.h"

namespace stoker::web {

// What it opens are handles on that one back end, whose calls take turns in the order they came. It is for
// ssh: a site may allow one session to a connection, and want a password for each connection.
BackendOpener share_backend(std::unique_ptr<Backend> backend);

}  // namespace stoker::web
