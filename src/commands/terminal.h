// For srun --pty.
#pragma once

#include <termios.h>

#include "base/fd.h"

namespace stoker {

struct PseudoTerminal {
  Fd master;
  Fd slave;

  // With the settings and size of the terminal on standard input.
  static Result<PseudoTerminal> open();
};

// Makes the pseudo-terminal as large as ours, which signals its programs.
void copy_window_size(int master);

// Passes every key on standard input through untouched, Ctrl-C and Ctrl-Z too, while it lives.
class RawMode {
 public:
  RawMode();
  RawMode(const RawMode&) = delete;
  RawMode& operator=(const RawMode&) = delete;
  ~RawMode();

 private:
  termios before_{};
};

// Reading a terminal from the background would stop us.
bool may_read_terminal(int fd);

}  // namespace stoker
