// The tables of sacct, sstat, sshare and sacctmgr: "JobID,Name%-30", a ruled header, or --parsable.
#pragma once

#include "base/result.h"
#include "slurm/output/style.h"

namespace stoker::output {

struct Heading {
  std::string_view name;
  int width = 10;           // negative: aligned left
  std::string_view header;  // empty: the name
};

template <class Row>
struct ReportField {
  Heading heading;
  Getter<Row> value;
};

struct ReportFormat {
  enum class Shape { Aligned, Parsable, ParsableWithoutTail };

  Strings fields;  // NAME[%[-]WIDTH]; a name may be cut short, and ALL stands for every one
  Shape shape = Shape::Aligned;
  std::string delimiter = "|";
};

class ReportWriter {
 public:
  // Writes the header. `format` and `style` must outlive the writer.
  static Result<ReportWriter> start(std::span<const Heading> headings, const ReportFormat& format,
                                    const Style& style);

  // `fields` is the table that the headings came from.
  template <class Fields, class Row>
  void add(const Fields& fields, const Row& row) {
    for (const Column& column : columns_) append(fields[column.field].value(row), column);
    text_ += '\n';
  }

  std::string finish() && { return std::move(text_); }

 private:
  struct Column {
    std::size_t field = 0;
    int width = 0;
  };

  ReportWriter(const ReportFormat& format, const Style& style) : format_(&format), style_(&style) {}
  Result<> add_columns(std::span<const Heading> headings, std::string_view item);
  void add_header(std::span<const Heading> headings);
  void append(const Cell& cell, const Column& column);

  const ReportFormat* format_;
  const Style* style_;
  std::vector<Column> columns_;
  std::string text_;
};

template <class Fields>
std::vector<Heading> headings_of(const Fields& fields) {
  std::vector<Heading> headings;
  headings.reserve(fields.size());
  for (const auto& field : fields) headings.push_back(field.heading);
  return headings;
}

// As --helpformat prints them.
std::string describe_headings(std::span<const Heading> headings);

}  // namespace stoker::output
