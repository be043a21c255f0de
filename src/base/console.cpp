#include "base/console.h"

#include <cstdlib>

#include "base/environment.h"
#include "base/fd.h"

namespace stoker {
namespace {

std::string& name_slot() {
  static std::string name = "stoker";
  return name;
}

void write_lines(std::string_view prefix, std::string_view text) {
  std::string lines;
  for (const std::string_view line : split(text, '\n'))
    lines += fmt::format("{}{}\n", prefix, printable(line));
  std::ignore = write_all(STDERR_FILENO, lines);
}

}  // namespace

void print_text(std::string_view text) {
  if (const auto written = write_all(STDOUT_FILENO, text); !written) {
    std::exit(complain(Failure{written.error()}.within("standard output").error()));
  }
}

void remark_text(std::string_view text) { write_lines(program_name() + ": ", text); }

void set_program_name(std::string name) { name_slot() = std::move(name); }

const std::string& program_name() { return name_slot(); }

int complain(const Error& error) {
  write_lines(program_name() + ": error: ", error.message);
  if (!error.advice.empty()) write_lines("  ", error.advice);
  return error.exit_code;
}

bool wants_colour(int fd) { return isatty(fd) == 1 && !variable("NO_COLOR") && variable("TERM") != "dumb"; }

}  // namespace stoker
