// Who may ask. On a login node, loopback is open to every user, and in a browser to every site.
//
// The token travels in each address or in a bearer header, and never in a cookie: a browser would hand that
// to whoever listens on any other port of localhost.
#pragma once

#include "view/web/http/message.h"

namespace stoker::web {

Result<std::string> make_token();
// The file is made, with a new token, if it is missing. One that others can read is refused.
Result<std::string> token_in_file(const std::string& path);

// The answer to a request that may not pass. It tells nothing of the cluster.
std::optional<Response> refusal_of(const Request& request, std::string_view token);

}  // namespace stoker::web
