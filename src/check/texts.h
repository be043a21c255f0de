// The script and the scripts that it starts, laid end to end, so that one offset names a place in any of
// them.
#pragma once

#include <deque>

#include "check/finding.h"

namespace stoker::checking {

struct Line {
  std::string_view text;  // without its end
  std::size_t begin = 0;

  std::size_t end() const { return begin + text.size(); }
  Span span_of(std::string_view part) const;
};

// `text` begins at the offset `base`.
std::vector<Line> lines_of(std::string_view text, std::size_t base = 0);

class Texts {
 public:
  struct File {
    std::string name;
    std::string text;
    std::size_t base = 0;
    std::vector<Line> lines;
  };

  Texts(std::string name, std::string text) { add(std::move(name), std::move(text)); }
  Texts(const Texts&) = delete;
  Texts& operator=(const Texts&) = delete;

  // A name that it has already keeps its text.
  const File& add(std::string name, std::string text);
  const std::deque<File>& files() const { return files_; }
  const File& script() const { return files_.front(); }
  bool is_in_script(Span span) const { return span.end <= script().text.size(); }

  const Line& line_at(std::size_t offset) const;
  // Null on a file's first line.
  const Line* line_above(const Line& line) const;
  int line_number(std::size_t offset) const;
  void locate(Finding& finding, Span span) const;

 private:
  const File& file_at(std::size_t offset) const;

  std::deque<File> files_;  // never moved, since lines point into them
};

}  // namespace stoker::checking
