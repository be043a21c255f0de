#pragma once

#include <csignal>
#include <initializer_list>
#include <optional>

#include "base/fd.h"

namespace stoker {

struct CaughtSignal {
  int number = 0;
  bool from_terminal = false;  // so the whole foreground group got it too

  // Whether a command that we run must hear of it from us. A hang-up goes only to the leader of a session.
  bool needs_passing_on() const { return number != SIGCHLD && (!from_terminal || number == SIGHUP); }
};

// Turns signals into a readable descriptor, for as long as it lives.
class SignalSource {
 public:
  SignalSource(std::initializer_list<int> signals);
  SignalSource(const SignalSource&) = delete;
  SignalSource& operator=(const SignalSource&) = delete;
  ~SignalSource() { unblock(); }

  int fd() const { return fd_.get(); }
  // Does not wait.
  std::optional<CaughtSignal> next();
  CaughtSignal wait();
  // Puts the signal mask back as it was; for a forked child.
  void unblock() const;

 private:
  Fd fd_;
  sigset_t before_{};
};

// Every signal unblocked and at its default action.
void reset_signals();

}  // namespace stoker
