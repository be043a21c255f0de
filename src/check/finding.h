#pragma once

#include <string>
#include <vector>

namespace stoker {

enum class Level {
  Hint,
  Warning,  // probably fails, or wastes
  Error,    // certainly does
};

// Bytes of a file's text.
struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;

  auto operator<=>(const Span&) const = default;
};

struct Edit {
  Span span;
  std::string replacement;
};

struct Finding {
  Level level = Level::Hint;
  std::string rule;     // a heading of docs/rules.md
  std::string message;  // what is wrong, and what comes of it
  std::string fix;
  std::vector<Edit> repair;  // empty unless it is safe to make unasked

  // Where. A finding about the whole script is on its first line.
  std::string file;
  int line = 1;
  int column = 1;  // in characters, from 1
  int width = 1;
  std::string source_line;
};

}  // namespace stoker
