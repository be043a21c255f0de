// Running another program for its answer.
#pragma once

#include "base/clock.h"
#include "base/environment.h"
#include "base/exit_status.h"
#include "base/result.h"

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

// Its standard input is empty.
Result<Answer> run_program(const Invocation& invocation);

}  // namespace stoker
