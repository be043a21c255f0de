#pragma once

#include <sys/wait.h>

namespace stoker {

// As a shell exits when it cannot find a command.
inline constexpr int kExitNotFound = 127;

struct ExitStatus {
  int code = 0;
  int signal = 0;

  static ExitStatus from_wait(int status) {
    return WIFSIGNALED(status) ? ExitStatus{0, WTERMSIG(status)} : ExitStatus{WEXITSTATUS(status), 0};
  }

  bool succeeded() const { return code == 0 && signal == 0; }
  // What a shell would put in $?.
  int shell_code() const { return signal != 0 ? 128 + signal : code; }

  bool operator==(const ExitStatus&) const = default;
};

}  // namespace stoker
