#include "container/batch.h"

#include <sys/wait.h>

#include <csignal>

#include "base/console.h"
#include "base/process.h"
#include "container/task.h"

namespace stoker::container {
namespace {

// The keeper's signals to a whole step reach the child too. One for the batch shell alone is queued, to tell
// it apart.
ExitStatus stand_by(pid_t child, const sigset_t& blocked) {
  while (true) {
    int status = 0;
    if (waitpid(child, &status, WNOHANG) == child) return ExitStatus::from_wait(status);
    siginfo_t caught{};
    const bool has_signal = sigwaitinfo(&blocked, &caught) > 0 && caught.si_signo != SIGCHLD;
    if (has_signal && (caught.si_code == SI_QUEUE || caught.si_pid != getppid()))
      kill(child, caught.si_signo);
  }
}

}  // namespace

Result<int> enter_as_batch(const std::string& script, const Strings& command, GpuFinder ask_driver) {
  const StepContainers containers = TRY(StepContainers::prepare(
      TRY(read_container_request(container_settings_from(Environment::current(), true)))));
  const Arrival arrival{containers.seat_on(0), containers.request(), command, script};
  if (!containers.has_aftercare()) return enter(arrival, ask_driver);

  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &before);
  const pid_t child = TRY(fork_child([&] {
    sigprocmask(SIG_SETMASK, &before, nullptr);
    const auto status = enter(arrival, ask_driver);
    return status ? *status : complain(status.error());
  }));
  const ExitStatus exit = stand_by(child, all);
  TRY(containers.finish());
  return exit.shell_code();
}

}  // namespace stoker::container
