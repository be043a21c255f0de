#include "check/shell/value.h"

#include <utility>

#include "base/text.h"

namespace stoker::shell {

Value::Value(std::string text, Source source) : text_(std::move(text)) {
  if (!text_.empty()) pieces_.push_back({text_.size(), source});
}

Value Value::verbatim(std::string_view text, std::size_t offset) {
  return {std::string{text}, {.span = {offset, offset + text.size()}, .is_verbatim = true}};
}

std::optional<std::int64_t> Value::number() const { return parse_number<std::int64_t>(text_); }

std::optional<Range> Value::range() const {
  if (const auto known = number()) return Range{*known, *known};
  return text_.size() == 1 ? pieces_.front().source.range : std::nullopt;
}

std::string Value::shown() const { return replace_all(text_, {&kUnknown, 1}, "…"); }

Traits Value::traits() const {
  Traits all = 0;
  for (const Piece& piece : pieces_) all |= piece.source.traits;
  return all;
}

const Source& Value::source_of(Traits any) const {
  return std::ranges::find_if(pieces_, [&](const Piece& piece) { return (piece.source.traits & any) != 0; })
      ->source;
}

Span Value::span() const { return span_of({0, text_.size()}); }

Span Value::span_of(Span bytes) const {
  if (text_.empty()) return {};
  const std::size_t begin = std::min(bytes.begin, text_.size() - 1);
  const std::size_t end = std::clamp(bytes.end, begin + 1, text_.size());
  const Span first = part_of(piece_at(begin), begin, end).span;
  const Span last = part_of(piece_at(end - 1), begin, end).span;
  return {first.begin, std::max(first.end, last.end)};
}

std::size_t Value::piece_at(std::size_t byte) const {
  return std::ranges::upper_bound(pieces_, byte, {}, &Piece::end) - pieces_.begin();
}

Source Value::part_of(std::size_t piece, std::size_t begin, std::size_t end) const {
  Source source = pieces_[piece].source;
  if (!source.is_verbatim) return source;
  const std::size_t start = piece == 0 ? 0 : pieces_[piece - 1].end;
  source.span = {source.span.begin + std::max(begin, start) - start,
                 source.span.begin + std::min(end, pieces_[piece].end) - start};
  return source;
}

Value Value::slice(std::size_t begin, std::size_t end) const {
  end = std::min(end, text_.size());
  Value part;
  if (begin >= end) return part;
  part.text_ = text_.substr(begin, end - begin);
  for (std::size_t i = piece_at(begin), last = piece_at(end - 1); i <= last; ++i)
    part.pieces_.push_back({std::min(pieces_[i].end, end) - begin, part_of(i, begin, end)});
  return part;
}

Value& Value::operator+=(const Value& more) {
  if (text_.size() + more.text_.size() > kMaxValueBytes) return *this = unknown({more.span()});
  for (const Piece& piece : more.pieces_) pieces_.push_back({text_.size() + piece.end, piece.source});
  text_ += more.text_;
  return *this;
}

Value& Value::operator+=(Value&& more) {
  if (text_.empty() && more.text_.size() <= kMaxValueBytes) return *this = std::move(more);
  return *this += std::as_const(more);
}

Value Value::moved_to(Span span) const {
  Value moved = *this;
  for (Piece& piece : moved.pieces_) {
    piece.source.span = span;
    piece.source.is_verbatim = false;
  }
  return moved;
}

Value Value::either(const Value& other) const {
  if (text_ == other.text_ && traits() == other.traits()) return *this;
  // Whole words are kept, so that a command line that a branch adds to is still seen.
  std::size_t common = std::ranges::mismatch(text_, other.text_).in1 - text_.begin();
  const auto ends_word = [&](const std::string& text) {
    return common == text.size() || text[common] == ' ';
  };
  while (common > 0 && !(ends_word(text_) && ends_word(other.text_))) --common;
  if (!contains(text_.substr(0, common), ' ')) common = 0;
  Value both = slice(0, common);
  const Span where = text_.empty() ? other.span() : span();
  if (common > 0) both += Value{" ", {where}};
  const Traits shared = slice(common).traits() & other.slice(common).traits();
  return both += unknown({where, static_cast<Traits>(shared & ~(kSlurmCount | kMayBeTyped | kUnset))});
}

Value joined(const Values& values, char separator) {
  Value all;
  for (const Value& value : values) {
    if (&value != values.data()) all += Value{std::string(1, separator), {value.span()}};
    all += value;
  }
  return all;
}

}  // namespace stoker::shell
