#include "check/texts.h"

#include "base/text.h"

namespace stoker::checking {
namespace {

constexpr std::size_t kLongestQuotedLine = 4096;

int characters_in(std::string_view text) {
  const auto begins_character = [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0) != 0x80; };
  return static_cast<int>(std::ranges::count_if(text, begins_character));
}

}  // namespace

Span Line::span_of(std::string_view part) const {
  const std::size_t at = begin + (part.data() - text.data());
  return {at, at + part.size()};
}

std::vector<Line> lines_of(std::string_view text, std::size_t base) {
  std::vector<Line> lines;
  for (const std::string_view line : split(text, '\n'))
    lines.push_back({line, base + (line.data() - text.data())});
  return lines;
}

const Texts::File& Texts::add(std::string name, std::string text) {
  if (const auto known = std::ranges::find(files_, name, &File::name); known != files_.end()) return *known;
  const std::size_t base = files_.empty() ? 0 : files_.back().base + files_.back().text.size() + 1;
  File& file = files_.emplace_back(File{std::move(name), std::move(text), base});
  file.lines = lines_of(file.text, base);
  return file;
}

const Texts::File& Texts::file_at(std::size_t offset) const {
  return *std::prev(std::ranges::upper_bound(files_, offset, {}, &File::base));
}

const Line& Texts::line_at(std::size_t offset) const {
  return *std::prev(std::ranges::upper_bound(file_at(offset).lines, offset, {}, &Line::begin));
}

const Line* Texts::line_above(const Line& line) const {
  return line.begin == file_at(line.begin).base ? nullptr : &line_at(line.begin - 1);
}

int Texts::line_number(std::size_t offset) const {
  return static_cast<int>(&line_at(offset) - file_at(offset).lines.data()) + 1;
}

void Texts::locate(Finding& finding, Span span) const {
  const Line& line = line_at(span.begin);
  const std::size_t before = std::min(span.begin - line.begin, line.text.size());
  finding.file = file_at(span.begin).name;
  finding.line = line_number(span.begin);
  finding.column = characters_in(line.text.substr(0, before)) + 1;
  finding.width = std::max(1, characters_in(line.text.substr(before, span.end - span.begin)));
  finding.source_line = line.text.substr(0, kLongestQuotedLine);
}

}  // namespace stoker::checking
