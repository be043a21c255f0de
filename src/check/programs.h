// What is known of commands by their names.
#pragma once

#include <span>

#include "check/shell/interpreter.h"

namespace stoker::checking {

using Words = std::span<const shell::Value>;

// Whether `name` is among the words of `list`, which has one blank between them.
bool is_listed(std::string_view list, std::string_view name);

// Without its folder.
std::string_view program_of(Words words);

// It prepares, tidies or watches, and is not what the job is for.
bool is_chore(Words words);
bool is_python(std::string_view program);
bool is_shell(std::string_view program);
// It starts processes on other nodes by itself.
bool spreads(Words words);

struct Container {
  std::string runtime;
  shell::Values options;
  Span span;
};

// A command that starts another: env, timeout, uv run, apptainer exec.
struct Wrapping {
  Words inner;
  shell::Values assignments;  // NAME=value
  std::optional<Container> container;
  bool is_guess = false;  // an unknown program, with a launcher among its arguments
};
std::optional<Wrapping> unwrap(Words words);

shell::Value output_of(const shell::Call& call, bool in_task);

}  // namespace stoker::checking
