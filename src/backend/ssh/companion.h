#pragma once

#include <memory>

#include "base/exit_status.h"
#include "base/fd.h"
#include "base/text.h"

namespace stoker {

inline constexpr int kExitOfSshItself = 255;

// A child in a process group of its own, so that Ctrl-C, which is a question to us, ends neither it nor the
// jump host's ssh below it. It ends with us.
class Companion {
 public:
  // `fds` become its 0, 1, 2...
  static Result<std::unique_ptr<Companion>> start(const Strings& argv, const std::vector<int>& fds);
  explicit Companion(pid_t pid) : pid_(pid) {}
  Companion(const Companion&) = delete;
  Companion& operator=(const Companion&) = delete;
  ~Companion();

  // Does not wait. A child that has stopped to prompt is lent the terminal.
  std::optional<ExitStatus> check();
  void take_terminal_back();
  // With all that it has started.
  void abort() const;

 private:
  void lend_terminal();

  pid_t pid_;
  std::optional<ExitStatus> exit_;
  Fd lent_terminal_;
};

}  // namespace stoker
