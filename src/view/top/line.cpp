#include "view/top/line.h"

#include "report/cells.h"

namespace stoker::top {
namespace {

constexpr int kLabelCells = 6;

// Without colour there is still weight, and the inverse.
std::string_view code_of(Style style, const Look& look) {
  switch (style) {
    case Style::Plain: return "";
    case Style::Faint: return look.colour ? "2" : "";
    case Style::Strong: return "1";
    case Style::Good:
    case Style::Use: return look.colour ? "32" : "";
    case Style::Warning:
    case Style::Power: return look.colour ? "33" : "";
    case Style::Bad: return look.colour ? "1;31" : "1";
    case Style::Memory: return look.colour ? "36" : "";
    case Style::Marked: return "7";
  }
  return "";
}

std::string cut_short(std::string_view text, int cells) {
  std::string safe = printable(text);
  if (std::cmp_less_equal(cells_of(safe), cells)) return safe;
  return cells < 1 ? "" : std::string{first_cells(safe, cells - 1)} + "~";
}

}  // namespace

Line& Line::add(std::string_view text, Style style) {
  const std::string safe = printable(text);
  cells_ += static_cast<int>(cells_of(safe));
  if (spans_.empty() || spans_.back().style != style) spans_.push_back({"", style});
  spans_.back().text += safe;
  return *this;
}

Line& Line::add(const Line& more) {
  spans_.insert(spans_.end(), more.spans_.begin(), more.spans_.end());
  cells_ += more.cells_;
  return *this;
}

Line& Line::left(std::string_view text, int cells, Style style) {
  const int end = cells_ + cells + 1;
  return add(cut_short(text, cells), style).fill_to(end);
}

Line& Line::right(std::string_view text, int cells, Style style) {
  const std::string shown = cut_short(text, cells);
  return fill_to(cells_ + cells - static_cast<int>(cells_of(shown))).add(shown, style).add(" ");
}

Line& Line::fill_to(int cells, std::string_view with, Style style) {
  std::string filling;
  for (int cell = cells_; cell < cells; ++cell) filling += with;
  return add(filling, style);
}

Line& Line::mark() {
  for (Span& span : spans_) span.style = Style::Marked;
  return *this;
}

std::string Line::plain(int columns) const {
  std::string text;
  for (const Span& span : spans_) text += span.text;
  text.resize(first_cells(text, columns).size());
  return text.erase(text.find_last_not_of(' ') + 1);
}

std::string Line::styled(int columns, const Look& look) const {
  std::string text;
  std::size_t room = columns;
  for (const Span& span : spans_) {
    const std::string_view shown = first_cells(span.text, room);
    const std::string_view code = code_of(span.style, look);
    text += code.empty() || shown.empty() ? std::string{shown} : fmt::format("\x1b[{}m{}\x1b[m", code, shown);
    if (shown.size() < span.text.size()) break;
    room -= cells_of(shown);
  }
  return text;
}

void add_paragraph(Lines& lines, std::string_view label, std::string_view text, int columns, Style style) {
  const std::string safe = printable(text);
  const std::size_t room = std::max(columns - kLabelCells - 2, 2);
  for (std::string_view rest = safe; !rest.empty(); label = "") {
    std::string_view piece = first_cells(rest, room);
    if (const std::size_t blank = rest.rfind(' ', piece.size());
        piece.size() < rest.size() && blank < rest.size() && blank > 0)
      piece = rest.substr(0, blank);
    lines.push_back(Line{" "}.left(label, kLabelCells, Style::Faint).add(piece, style));
    rest.remove_prefix(std::min(rest.find_first_not_of(' ', piece.size()), rest.size()));
  }
}

}  // namespace stoker::top
