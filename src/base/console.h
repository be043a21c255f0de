// Data goes to stdout and remarks to stderr. Neither is buffered, so they keep their order.
#pragma once

#include "base/result.h"

namespace stoker {

// A failed write ends the program with status 1: a full disk must not pass for an empty table.
void print_text(std::string_view text);
void remark_text(std::string_view text);

template <class... Args>
void print(fmt::format_string<Args...> text, Args&&... args) {
  print_text(fmt::format(text, std::forward<Args>(args)...));
}

// "PROGRAM: line" on stderr, for each line. Control characters are escaped.
template <class... Args>
void remark(fmt::format_string<Args...> text, Args&&... args) {
  remark_text(fmt::format(text, std::forward<Args>(args)...));
}

// The name that remarks carry.
void set_program_name(std::string name);
const std::string& program_name();

// Shows the error on stderr and returns its exit code.
int complain(const Error& error);

// True on a terminal, unless NO_COLOR is set.
bool wants_colour(int fd);

}  // namespace stoker
