#pragma once

#include <string>
#include <string_view>

namespace stoker {

// One task's output on its way into a stream that other tasks share. Pure.
class LineRelay {
 public:
  // Unless `unbuffered`, only whole lines go on, so that no two tasks' lines are mixed.
  LineRelay(std::string label, bool unbuffered) : label_(std::move(label)), unbuffered_(unbuffered) {}

  // What to write, now that this has come.
  std::string pass(std::string_view bytes);
  // What is left at the end.
  std::string finish();

 private:
  std::string labelled(std::string_view text);

  std::string label_;
  bool unbuffered_;
  std::string held_;
  bool at_line_start_ = true;
};

}  // namespace stoker
