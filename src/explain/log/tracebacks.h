// Follows Python's tracebacks, of several ranks at once, to the exceptions that they end in.
#pragma once

#include "explain/log/log_line.h"

namespace stoker::explain {

struct Traceback {
  Speaker speaker;
  std::int64_t last_line = 0;
  bool is_uncaught = false;    // it reaches from the program's top, as one that was only logged does not
  bool is_ignored = false;     // by Python itself: in a destructor, or at exit
  bool is_in_handler = false;  // of the exception before it
  std::string frame;           // the innermost that is the user's own, if any is
  bool has_own_frame = false;
};

class Tracebacks {
 public:
  enum class Part { None, Body, End };

  Part follow(std::int64_t number, const LogLine& line);
  // After Part::End.
  const Traceback& ended() const { return ended_; }
  bool is_any_open() const { return !open_.empty(); }

 private:
  std::vector<Traceback> open_;
  Traceback ended_;
  std::vector<Speaker> handling_;  // whose next traceback is in a handler
  bool next_is_ignored_ = false;
};

// Not Python's, a package's or an installed command's.
bool is_own_source(std::string_view file);

// KeyError, for "KeyError: 'caption'". Empty for other text.
std::string_view exception_type(std::string_view text);

}  // namespace stoker::explain
