#pragma once

#include "base/text.h"

namespace stoker {

// A set of variables as execve takes it. Order and odd names (bash's exported functions) are kept.
struct Environment {
  Strings entries;  // NAME=value

  static Environment current();

  std::optional<std::string_view> get(std::string_view name) const;
  void set(std::string_view name, std::string_view value);
  void set(std::string_view name, std::int64_t value) { set(name, std::to_string(value)); }
  void unset(std::string_view name);
  // Moves or adds `folder` to the front of PATH.
  void prepend_path(std::string_view folder);
};

// A variable of this process, unless it is unset or empty.
std::optional<std::string> variable(const char* name);

}  // namespace stoker
