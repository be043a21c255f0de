// The tables of squeue, sinfo and sprio: "%.18i %j", "JobID:.18,Name" and sort orders such as "P,-t".
#pragma once

#include <unordered_map>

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

// Lines that come one at a time, each with its cells of the sort keys.
class SortedLines {
 public:
  // Where the keys tie, the lower of these goes first; and where these do too, the earlier line.
  using Tiebreak = std::pair<std::int64_t, int>;

  explicit SortedLines(std::span<const SortKey> order) : order_(order), keys_(order.size()) {
    text_.reserve(kAmpleText);
  }

  // Append a line here, give each key its cell, and then end the line.
  std::string& text() { return text_; }
  void rank(std::size_t key, Cell cell);
  void end_line(Tiebreak tiebreak) { lines_.push_back({tiebreak, text_.size()}); }

  void append_to(std::string& out) &&;

 private:
  // Pages that are never written cost nothing, and growing by copies writes each twice.
  static constexpr std::size_t kAmpleText = 4 << 20;

  // Texts are numbered as they come and ranked at the end, so that the sort itself compares only numbers.
  struct Key {
    std::vector<std::int64_t> ranks;
    std::vector<std::size_t> lines_with_text;
    std::unordered_map<std::string, std::int64_t> numbers;
    const std::pair<const std::string, std::int64_t>* latest = nullptr;
    bool are_hosts = false;

    void rank_texts();
  };
  struct Line {
    Tiebreak tiebreak;
    std::size_t end = 0;
  };

  std::span<const SortKey> order_;
  std::vector<Key> keys_;
  std::vector<Line> lines_;
  std::string text_;
};

// Cuts or pads to `width`, unless that is 0. On a terminal no character is cut in half.
void append_fitted(std::string& out, std::string_view text, std::size_t width, bool right_aligned,
                   const Style& style);

// A table that keeps no row, so that each may be made for the moment. What it is given must outlive it.
template <class Fields>
class Lister {
 public:
  Lister(const Fields& fields, const View& view, const Style& style)
      : fields_(fields), view_(view), style_(style), lines_(view.order) {}

  template <class Row>
  void add(const Row& row, SortedLines::Tiebreak tiebreak = {}) {
    append_line(lines_.text(), [&](const auto& field) { return field.value(row); });
    for (std::size_t key = 0; key < view_.order.size(); ++key)
      lines_.rank(key, fields_[view_.order[key].field].value(row));
    lines_.end_line(tiebreak);
  }

  Listing finish() && {
    Listing listing{.complaints = view_.layout.complaints};
    if (style_.header) append_line(listing.text, [](const auto& field) { return field.id.header; });
    std::move(lines_).append_to(listing.text);
    return listing;
  }

 private:
  void append_line(std::string& out, const auto& cell_of) const {
    for (const Column& column : view_.layout.columns) {
      if (column.field) {
        const Cell cell = cell_of(fields_[*column.field]);
        const bool overflows = cell.overflows && column.right_aligned && cell.text.size() > column.width;
        append_fitted(out, cell.text, overflows ? 0 : column.width, column.right_aligned, style_);
      }
      for (const char byte : column.suffix) out += byte;
    }
    out += '\n';
  }

  const Fields& fields_;
  const View& view_;
  const Style& style_;
  SortedLines lines_;
};

template <class Fields, class Row>
Listing list_rows(const Fields& fields, const std::vector<Row>& rows, const View& view, const Style& style) {
  Lister lister{fields, view, style};
  for (const Row& row : rows) lister.add(row);
  return std::move(lister).finish();
}

}  // namespace stoker::output
