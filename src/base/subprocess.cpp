#include "base/subprocess.h"

#include "base/poller.h"
#include "base/process.h"
#include "base/signals.h"

namespace stoker {

Result<Answer> run_program(const Invocation& invocation) {
  constexpr int kCannotRun = 127;
  Pipe output = TRY(make_pipe());
  Pipe errors = TRY(make_pipe());
  const pid_t child = TRY(fork_child([&] {
    if (invocation.ignores_terminal) setsid();
    reset_signals();
    arrange_descriptors({-1, output.write.get(), errors.write.get()});
    const int error_number = exec_command(invocation.argv, invocation.environment);
    std::ignore = write_all(
        STDERR_FILENO, fail("cannot run {}", invocation.argv.front()).because(error_number).error().message);
    return kCannotRun;
  }));
  output.write.close();
  errors.write.close();

  Answer answer;
  const auto deadline = Steady::now() + invocation.patience;
  while ((output.read || errors.read) && !(answer.timed_out = Steady::now() >= deadline)) {
    Poller poller;
    for (const auto& stream : {std::pair{&output.read, &answer.output}, {&errors.read, &answer.errors}}) {
      poller.on(stream.first->get(), POLLIN, [stream] {
        if (read_some(stream.first->get(), *stream.second) <= 0) stream.first->close();
      });
    }
    poller.until(deadline);
    poller.wait();
  }
  if (answer.timed_out) kill(child, SIGKILL);
  answer.exit = wait_for(child);
  return answer;
}

}  // namespace stoker
