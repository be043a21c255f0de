// The terminal while top has it.
#pragma once

#include "base/fd.h"
#include "view/top/line.h"
#include "view/top/state.h"

namespace stoker::top {

// There is one at a time. The terminal is put back when it goes, and also when the program crashes.
class Screen {
 public:
  // Meanwhile standard error goes to `remarks`, since it would spoil the picture.
  explicit Screen(int remarks);
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  static Size size();
  // Writes the lines that differ from the last time.
  Result<> show(const Lines& lines, Size size, const Look& look);
  void forget() { shown_.clear(); }

 private:
  Fd own_errors_;
  Strings shown_;
};

}  // namespace stoker::top
