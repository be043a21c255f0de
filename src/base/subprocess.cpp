#include "base/subprocess.h"

#include "base/poller.h"
#include "base/process.h"
#include "base/signals.h"

namespace stoker {

Result<RunningProgram> RunningProgram::start(const Invocation& invocation) {
  Pipe output = TRY(make_pipe());
  Pipe errors = TRY(make_pipe());
  RunningProgram program;
  program.pid_ = TRY(fork_child([&] {
    if (invocation.ignores_terminal) setsid();
    reset_signals();
    arrange_descriptors({-1, output.write.get(), errors.write.get()});
    const int error_number = exec_command(invocation.argv, invocation.environment);
    std::ignore = write_all(
        STDERR_FILENO, fail("cannot run {}", invocation.argv.front()).because(error_number).error().message);
    return kExitNotFound;
  }));
  program.streams_ = {std::move(output.read), std::move(errors.read)};
  program.kill_at_ = Steady::now() + invocation.patience;
  return program;
}

RunningProgram::RunningProgram(RunningProgram&& other) noexcept
    : pid_(std::exchange(other.pid_, 0)),
      streams_(std::move(other.streams_)),
      kill_at_(other.kill_at_),
      answer_(std::move(other.answer_)) {}

RunningProgram::~RunningProgram() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  wait_for(pid_);
}

std::optional<Answer> RunningProgram::await(Steady::time_point deadline, int interrupt) {
  while (streams_[0] || streams_[1]) {
    bool has_more = false;
    bool is_interrupted = false;
    Poller poller;
    for (const int stream : {0, 1}) {
      poller.on(streams_[stream].get(), POLLIN, [&, stream] {
        has_more = true;
        if (read_some(streams_[stream].get(), stream == 0 ? answer_.output : answer_.errors) <= 0)
          streams_[stream].close();
      });
    }
    poller.on(interrupt, POLLIN, [&] { is_interrupted = true; });
    poller.until(std::min(deadline, kill_at_));
    poller.wait();
    if (Steady::now() >= kill_at_ && (streams_[0] || streams_[1])) {
      answer_.timed_out = true;
      kill(pid_, SIGKILL);
      break;
    }
    if (!has_more && (is_interrupted || Steady::now() >= deadline)) return std::nullopt;
  }
  answer_.exit = wait_for(std::exchange(pid_, 0));
  return std::move(answer_);
}

Result<Answer> run_program(const Invocation& invocation) {
  return TRY(RunningProgram::start(invocation)).await(Steady::time_point::max()).value_or(Answer{});
}

}  // namespace stoker
