// Jobs on another machine, through the user's own ssh. See docs/ssh.md.
#pragma once

#include <functional>

#include "backend/backend.h"
#include "base/subprocess.h"

namespace stoker {

// `url` is ssh://[USER@]HOST[:PORT][/PATH]. It connects when it is first asked something.
Result<std::unique_ptr<Backend>> open_ssh_backend(const std::string& url);

// Runs commands at the far end, all on one login and in the user's login environment. No shell reads their
// words.
Result<std::function<Result<Answer>(const Invocation&)>> shell_on(const std::string& url);

}  // namespace stoker
