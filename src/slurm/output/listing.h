// The tables of squeue, sinfo and sprio: "%.18i %j", "JobID:.18,Name" and sort orders such as "P,-t".
#pragma once

#include <functional>

#include "base/result.h"
#include "slurm/output/style.h"

namespace stoker::output {

// Wider columns are refused: the padding alone could fill the memory.
inline constexpr int kMaxColumnWidth = 10'000;

struct FieldName {
  char letter = 0;        // for --format; 0: none
  std::string_view name;  // for --Format
  std::string_view header;
};

template <class Row>
struct Field {
  FieldName id;
  Getter<Row> value;
};

struct Format {
  std::string text;
  bool by_name = false;  // as --Format has it
};

struct Column {
  std::optional<std::size_t> field;  // its position in the table; absent for bare text
  std::size_t width = 0;             // 0: whatever the value needs
  bool right_aligned = false;
  std::string suffix;
};

struct Layout {
  std::vector<Column> columns;
  // Slurm names a field that it does not know and prints the rest.
  std::vector<Error> complaints;
};

struct SortKey {
  std::size_t field = 0;
  bool descending = false;
};

// What the user asked a table to look like.
struct View {
  Layout layout;
  std::vector<SortKey> order;
};

struct Listing {
  std::string text;
  std::vector<Error> complaints;
};

Result<View> parse_view(std::span<const FieldName> fields, const Format& format, std::string_view order);

// The letters or the names, one a line.
std::string describe_fields(std::span<const FieldName> fields, bool by_name);

template <class Fields>
std::vector<FieldName> names_of(const Fields& fields) {
  std::vector<FieldName> names;
  for (const auto& field : fields) names.push_back(field.id);
  return names;
}

using CellAt = std::function<Cell(std::size_t row, std::size_t field)>;

// The numbers of the rows, in order. Rows that tie keep their places.
std::vector<std::size_t> sort_rows(std::size_t count, std::span<const SortKey> order, const CellAt& cell_at);

// Cuts or pads to `width`, unless that is 0. On a terminal no character is cut in half.
void append_fitted(std::string& out, std::string_view text, std::size_t width, bool right_aligned,
                   const Style& style);

template <class Fields, class Row>
Listing list_rows(const Fields& fields, const std::vector<Row>& rows, const View& view, const Style& style) {
  Listing listing{.complaints = view.layout.complaints};
  const auto append_line = [&](const auto& cell_of) {
    for (const Column& column : view.layout.columns) {
      if (column.field) {
        const Cell cell = cell_of(fields[*column.field]);
        const bool overflows = cell.overflows && column.right_aligned && cell.text.size() > column.width;
        append_fitted(listing.text, cell.text, overflows ? 0 : column.width, column.right_aligned, style);
      }
      listing.text += column.suffix;
    }
    listing.text += '\n';
  };
  if (style.header) append_line([](const auto& field) { return field.id.header; });
  const auto cell_at = [&](std::size_t row, std::size_t field) { return fields[field].value(rows[row]); };
  for (const std::size_t row : sort_rows(rows.size(), view.order, cell_at)) {
    append_line([&](const auto& field) { return field.value(rows[row]); });
  }
  return listing;
}

}  // namespace stoker::output
