// Jobs on another machine, through the user's own ssh. See docs/ssh.md.
#pragma once

#include "backend/backend.h"
#include "base/subprocess.h"

namespace stoker {

// Of an error that gave up waiting, since a signal that the command has blocked is there for it to take.
inline constexpr int kExitInterrupted = 130;

// It says nothing of what was asked.
inline bool is_link_failure(const Error& error) {
  return error.exit_code == kExitInterrupted || error.exit_code == kExitNoAnswer;
}

// `url` is ssh://[USER@]HOST[:PORT][/PATH]. It connects when it is first asked something.
Result<std::unique_ptr<Backend>> open_ssh_backend(const std::string& url);

// One command at the far end, in the user's login environment. No shell reads its words.
Result<Answer> run_on(const std::string& url, const Strings& argv);

bool is_remote(const Backend& backend);

// Copies the logs of a finished job that `backend` submitted into the project here, if it is remote. Returns
// the record with its logs named by where they are to be found from here.
JobRecord bring_back_logs(Backend& backend, JobRecord job);

}  // namespace stoker
