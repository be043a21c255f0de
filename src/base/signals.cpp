#include "base/signals.h"

#include <sys/signalfd.h>
#include <sys/syscall.h>

#include <array>

#include "base/poller.h"

namespace stoker {

SignalSource::SignalSource(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : signals) {
    // A blocked signal is queued even when it is ignored, which would undo nohup.
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    if (number == SIGCHLD) std::signal(SIGCHLD, SIG_DFL);
    if (number != SIGHUP || action.sa_handler != SIG_IGN) sigaddset(&set, number);
  }
  sigprocmask(SIG_BLOCK, &set, &before_);
  fd_ = Fd{signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK)};
}

std::optional<CaughtSignal> SignalSource::next() {
  signalfd_siginfo info{};
  if (read(fd_.get(), &info, sizeof info) != sizeof info) return std::nullopt;
  return CaughtSignal{static_cast<int>(info.ssi_signo), info.ssi_code == SI_KERNEL};
}

CaughtSignal SignalSource::wait() {
  while (true) {
    if (const auto caught = next()) return *caught;
    wait_until_readable(fd_.get(), std::nullopt);
  }
}

void SignalSource::unblock() const { sigprocmask(SIG_SETMASK, &before_, nullptr); }

void reset_signals() {
  // Not through libc, which will not touch its own two signals, though its posix_spawn leaves them ignored.
  // All zeros is the default action on every architecture.
  const std::array<long, 8> action{};
  for (int number = 1; number < NSIG; ++number) syscall(SYS_rt_sigaction, number, &action, nullptr, NSIG / 8);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

}  // namespace stoker
