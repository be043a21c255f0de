#include "backend/ssh/companion.h"

#include <sys/prctl.h>

#include "base/console.h"
#include "base/files.h"
#include "base/process.h"
#include "base/signals.h"

namespace stoker {
namespace {

void give_terminal(int terminal, pid_t group) {
  const SignalSource in_background{SIGTTOU};
  tcsetpgrp(terminal, group);
}

}  // namespace

Result<std::unique_ptr<Companion>> Companion::start(const Strings& argv, const std::vector<int>& fds) {
  const pid_t child = TRY(fork_child([&] {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    reset_signals();
    arrange_descriptors(fds);
    const int error_number = exec_command(argv, Environment::current());
    return complain(
        fail("cannot run {}", argv.front()).because(error_number).exit_code(kExitOfSshItself).error());
  }));
  setpgid(child, child);
  return std::make_unique<Companion>(child);
}

Companion::~Companion() {
  if (!exit_) {
    for (const int signal : {SIGTERM, SIGCONT}) kill(pid_, signal);
    wait_for(pid_);
  }
  take_terminal_back();
}

std::optional<ExitStatus> Companion::check() {
  int status = 0;
  if (!exit_ && waitpid(pid_, &status, WNOHANG | WUNTRACED) == pid_) {
    if (!WIFSTOPPED(status)) {
      exit_ = ExitStatus::from_wait(status);
    } else if (WSTOPSIG(status) == SIGTTIN || WSTOPSIG(status) == SIGTTOU) {
      lend_terminal();
    }
  }
  // Each time, since the jump host's ssh stops itself when it will, and we are not told.
  if (lent_terminal_ && !exit_) kill(-pid_, SIGCONT);
  return exit_;
}

void Companion::lend_terminal() {
  if (lent_terminal_) return;
  lent_terminal_ = open_file("/dev/tty", O_RDWR).value_or(Fd{});
  // In the background this stops us until `fg`, as it would ssh. It fails where no shell could say that.
  if (tcsetpgrp(lent_terminal_.get(), pid_) == 0) return;
  lent_terminal_.close();
  abort();
}

void Companion::take_terminal_back() {
  if (lent_terminal_) give_terminal(std::exchange(lent_terminal_, {}).get(), getpgrp());
}

void Companion::abort() const {
  for (const int signal : {SIGTERM, SIGCONT}) kill(-pid_, signal);
}

}  // namespace stoker
