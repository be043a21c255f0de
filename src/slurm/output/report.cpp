#include "slurm/output/report.h"

#include "slurm/output/listing.h"

namespace stoker::output {
namespace {

Result<std::size_t> find_heading(std::span<const Heading> headings, std::string_view name) {
  std::optional<std::size_t> first_completion;
  for (std::size_t i = 0; i < headings.size(); ++i) {
    if (name.empty() || !equal_ignoring_case(headings[i].name.substr(0, name.size()), name)) continue;
    if (headings[i].name.size() == name.size()) return i;
    if (!first_completion) first_completion = i;
  }
  if (first_completion) return *first_completion;
  Strings names;
  for (const Heading& heading : headings) names.emplace_back(heading.name);
  Failure failure = fail("Invalid field requested: \"{}\"", name);
  if (const auto meant = nearest(name, names)) return std::move(failure).advise("Did you mean {}?", *meant);
  return std::move(failure).advise("--helpformat lists the fields.");
}

}  // namespace

Result<ReportWriter> ReportWriter::start(std::span<const Heading> headings, const ReportFormat& format,
                                         const Style& style) {
  ReportWriter writer{format, style};
  for (const std::string& item : format.fields) {
    if (!trim(item).empty()) TRY(writer.add_columns(headings, trim(item)));
  }
  if (style.header) writer.add_header(headings);
  return writer;
}

Result<> ReportWriter::add_columns(std::span<const Heading> headings, std::string_view item) {
  const auto [name, width_text] = cut(item, '%');
  const std::string_view digits = width_text.value_or("0");
  const int width = parse_number(digits.substr(digits.starts_with('+') ? 1 : 0)).value_or(kNoLimit);
  if (width < -kMaxColumnWidth || width > kMaxColumnWidth) {
    return fail("Invalid field width: \"{}\"", item)
        .advise("Write {0}%30, or {0}%-30 to align left. A column may be at most {1} wide.", name,
                kMaxColumnWidth);
  }
  const bool is_all = equal_ignoring_case(name, "all");
  const std::size_t first = is_all ? 0 : TRY(find_heading(headings, name));
  for (std::size_t field = first; field < (is_all ? headings.size() : first + 1); ++field) {
    columns_.push_back({field, width_text ? width : headings[field].width});
  }
  return {};
}

void ReportWriter::add_header(std::span<const Heading> headings) {
  const bool aligned = format_->shape == ReportFormat::Shape::Aligned;
  for (const Column& column : columns_) {
    const Heading& heading = headings[column.field];
    const std::string_view title = heading.header.empty() ? heading.name : heading.header;
    append(aligned ? title.substr(0, std::abs(column.width)) : title, column);
  }
  text_ += '\n';
  if (!aligned) return;
  for (const Column& column : columns_) text_.append(std::abs(column.width), '-').append(" ");
  text_ += '\n';
}

void ReportWriter::append(const Cell& cell, const Column& column) {
  if (format_->shape != ReportFormat::Shape::Aligned) {
    append_fitted(text_, cell.text, 0, false, *style_);
    if (format_->shape == ReportFormat::Shape::Parsable || &column != &columns_.back())
      text_ += format_->delimiter;
    return;
  }
  // A number too wide for its column overflows it, a date is cut, and text is cut and marked.
  const std::size_t width = std::abs(column.width);
  const bool overflows = cell.text.size() > width;
  if (overflows && cell.kind == Cell::Kind::Number) {
    text_ += cell.text;
  } else if (overflows && width > 0 && cell.kind != Cell::Kind::Date) {
    if (width > 1) append_fitted(text_, cell.text, width - 1, false, *style_);
    text_ += '+';
  } else if (width > 0) {
    append_fitted(text_, cell.text, width, column.width > 0, *style_);
  }
  text_ += ' ';
}

std::string describe_headings(std::span<const Heading> headings) {
  constexpr std::size_t kPerLine = 4;
  std::string text;
  for (std::size_t i = 0; i < headings.size(); ++i) {
    const bool ends_line = i % kPerLine == kPerLine - 1 || i + 1 == headings.size();
    text += fmt::format("{:<19}{}", headings[i].name, ends_line ? '\n' : ' ');
  }
  return text;
}

}  // namespace stoker::output
