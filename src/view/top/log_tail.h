// The last lines of a log, as a terminal would have left them.
#pragma once

#include <deque>

#include "base/text.h"

namespace stoker::top {

class LogTail {
 public:
  static constexpr std::size_t kMostLines = 50'000;
  static constexpr std::size_t kLongestLine = 2'000;

  // Colours are dropped, a progress bar is its latest state, and other control characters show as escapes.
  void feed(std::string_view bytes);
  // What is fed next does not follow on from what came before.
  void skip();

  // Lines are numbered from the first that was fed, so a number outlasts the dropping of old lines.
  std::int64_t begin() const { return dropped_; }
  std::int64_t end() const { return dropped_ + std::ssize(lines_); }
  const std::string& line(std::int64_t number) const { return lines_[number - dropped_]; }
  bool empty() const { return lines_.empty(); }
  bool is_whole() const { return dropped_ == 0 && !has_skipped_; }

  // The nearest line that holds the text, in any case, going by `step` from `from`, itself included.
  std::optional<std::int64_t> find(std::string_view text, std::int64_t from, int step) const;

 private:
  enum class Cursor { NewLine, InLine, Returned, InSkippedLine };

  void take(char byte);

  std::deque<std::string> lines_;
  std::int64_t dropped_ = 0;
  bool has_skipped_ = false;
  std::string pending_;
  Cursor cursor_ = Cursor::NewLine;
  bool is_in_code_ = false;
};

}  // namespace stoker::top
