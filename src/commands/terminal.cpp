#include "commands/terminal.h"

#include <sys/ioctl.h>

#include <cstdlib>

#include "base/files.h"

namespace stoker {

Result<PseudoTerminal> PseudoTerminal::open() {
  PseudoTerminal terminal;
  terminal.master = TRY(open_file("/dev/ptmx", O_RDWR | O_NONBLOCK));
  const char* name = unlockpt(terminal.master.get()) == 0 ? ptsname(terminal.master.get()) : nullptr;
  if (name == nullptr) return fail_errno("cannot make a pseudo-terminal");
  terminal.slave = TRY(open_file(name, O_RDWR));
  termios settings{};
  if (tcgetattr(STDIN_FILENO, &settings) == 0) tcsetattr(terminal.slave.get(), TCSANOW, &settings);
  copy_window_size(terminal.master.get());
  return terminal;
}

void copy_window_size(int master) {
  winsize size{};
  if (ioctl(STDIN_FILENO, TIOCGWINSZ, &size) == 0) ioctl(master, TIOCSWINSZ, &size);
}

RawMode::RawMode() {
  tcgetattr(STDIN_FILENO, &before_);
  termios raw = before_;
  cfmakeraw(&raw);
  tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
}

RawMode::~RawMode() { tcsetattr(STDIN_FILENO, TCSADRAIN, &before_); }

bool may_read_terminal(int fd) {
  const pid_t foreground = tcgetpgrp(fd);
  return foreground < 0 || foreground == getpgrp();
}

}  // namespace stoker
