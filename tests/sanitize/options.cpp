// In the binary, not in variables: an engine or a keeper has neither the test's environment nor its stderr.
#ifndef STOKER_REPORTS_DIR
#define STOKER_REPORTS_DIR "."
#endif

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the sanitizers' names
// The leak check needs ptrace and a child to wait for, which not all of stoker's processes have. It stays
// on in the unit tests and the fuzzers.
extern "C" const char* __asan_default_options() {
  return "log_path=" STOKER_REPORTS_DIR "/report:handle_abort=1:detect_leaks=0";
}

extern "C" const char* __ubsan_default_options() {
  return "log_path=" STOKER_REPORTS_DIR "/report:print_stacktrace=1";
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
