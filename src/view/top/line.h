// A line of the screen. Whatever is added to it is made printable, so no caller can forget that.
#pragma once

#include "report/screen.h"

namespace stoker::top {

enum class Style { Plain, Faint, Strong, Good, Warning, Bad, Use, Memory, Power, Marked };

class Line {
 public:
  Line() = default;
  explicit Line(std::string_view text, Style style = Style::Plain) { add(text, style); }

  Line& add(std::string_view text, Style style = Style::Plain);
  Line& add(const Line& more);
  // In exactly so many cells, and a blank after them.
  Line& left(std::string_view text, int cells, Style style = Style::Plain);
  Line& right(std::string_view text, int cells, Style style = Style::Plain);
  Line& fill_to(int cells, std::string_view with = " ", Style style = Style::Plain);
  // All of it, as the chosen row.
  Line& mark();

  int cells() const { return cells_; }
  // Both cut it to the width.
  std::string plain(int columns) const;
  std::string styled(int columns, const Look& look) const;

 private:
  struct Span {
    std::string text;
    Style style;
  };

  std::vector<Span> spans_;
  int cells_ = 0;
};

using Lines = std::vector<Line>;

// Broken at blanks, after a label.
void add_paragraph(Lines& lines, std::string_view label, std::string_view text, int columns,
                   Style style = Style::Plain);

}  // namespace stoker::top
