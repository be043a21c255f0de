#include "report/text_table.h"

#include "report/cells.h"

namespace stoker {
namespace {

constexpr std::size_t kColumns = 80;

}  // namespace

std::string aligned(const Table& table, std::string_view indent) {
  std::vector<Strings> rows{table.headings};
  rows.insert(rows.end(), table.rows.begin(), table.rows.end());
  std::vector<std::size_t> widths;
  for (Strings& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], cells_of(row[i] = printable(row[i])));
  }
  std::string text;
  for (const Strings& row : rows) {
    std::string line{indent};
    for (std::size_t i = 0; i < row.size(); ++i)
      line.append(row[i]).append(widths[i] - cells_of(row[i]) + 2, ' ');
    text.append(line, 0, line.find_last_not_of(' ') + 1).append(1, '\n');
  }
  return text;
}

std::string wrapped(std::string_view first, std::string_view text) {
  const std::size_t margin = cells_of(first);
  const std::string shown = printable(text);
  std::string lines{first};
  std::size_t column = margin;
  for (const std::string_view word : split(shown, ' ')) {
    if (column > margin && column + 1 + cells_of(word) > kColumns) {
      lines.append(1, '\n').append(column = margin, ' ');
    } else if (column > margin) {
      lines += ' ';
      ++column;
    }
    lines += word;
    column += cells_of(word);
  }
  return lines + '\n';
}

}  // namespace stoker
