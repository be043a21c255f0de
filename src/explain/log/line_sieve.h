// Picks the few lines of a log that are worth reading, in room that depends on neither the log nor its lines.
#pragma once

#include "explain/log/phrase_search.h"

namespace stoker::explain {

class LineSieve {
 public:
  // Gets a line that holds one of the phrases, and says whether it wants the next one whatever that holds. A
  // progress bar's redrawings come as lines of their own with the same number, and of a very long line only
  // the surroundings of the phrase.
  using Reader = std::function<bool(std::int64_t number, std::string_view text)>;

  LineSieve(const PhraseSearch& phrases, std::int64_t first_line, Reader reader)
      : phrases_(phrases), reader_(std::move(reader)), line_(first_line) {}

  void feed(std::string_view piece);
  // For the reader: the last few lines before its own. After `finish`, the last of all.
  std::string_view preceding() const;
  // Returns the number of the last line.
  std::int64_t finish();

 private:
  void sift(std::size_t limit);

  const PhraseSearch& phrases_;
  Reader reader_;
  std::string buffer_;
  std::size_t sifted_ = 0;      // of the buffer
  std::size_t line_begin_ = 0;  // of the line that is being read
  std::int64_t line_;
  bool wants_next_ = false;
  bool is_mid_line_ = false;
};

}  // namespace stoker::explain
