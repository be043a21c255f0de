// Running another program for its answer.
#pragma once

#include <array>

#include "base/clock.h"
#include "base/environment.h"
#include "base/exit_status.h"
#include "base/fd.h"

namespace stoker {

struct Invocation {
  Strings argv;
  Environment environment = Environment::current();
  Millis patience = 2min;         // then it is killed
  bool ignores_terminal = false;  // so Ctrl-C does not cut it short
};

struct Answer {
  ExitStatus exit;  // 127 when it could not be run
  std::string output;
  std::string errors;
  bool timed_out = false;
};

// Its standard input is empty. It is killed if nobody waits for its answer.
class RunningProgram {
 public:
  static Result<RunningProgram> start(const Invocation& invocation);
  RunningProgram(RunningProgram&& other) noexcept;
  RunningProgram& operator=(RunningProgram&&) = delete;
  ~RunningProgram();

  // Comes once. Absent at the deadline, or when `interrupt` is readable.
  std::optional<Answer> await(Steady::time_point deadline, int interrupt = -1);

 private:
  RunningProgram() = default;

  pid_t pid_ = 0;
  std::array<Fd, 2> streams_;
  Steady::time_point kill_at_;
  Answer answer_;
};

Result<Answer> run_program(const Invocation& invocation);

}  // namespace stoker
