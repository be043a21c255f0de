// Jobs on another machine, through the user's own ssh. See docs/ssh.md.
#pragma once

#include "backend/backend.h"
#include "base/subprocess.h"

namespace stoker {

// `url` is ssh://[USER@]HOST[:PORT][/PATH]. It connects when it is first asked something.
Result<std::unique_ptr<Backend>> open_ssh_backend(const std::string& url);

// One command at the far end, in the user's login environment. No shell reads its words.
Result<Answer> run_on(const std::string& url, const Strings& argv);

}  // namespace stoker
