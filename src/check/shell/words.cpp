#include <array>

#include "base/text.h"
#include "check/shell/parser.h"

namespace stoker::shell {
namespace {

// The longest first.
constexpr auto kOperations =
    std::to_array<std::string_view>({":-", ":=", ":+", ":?", "##", "%%", "//", "^^", ",,", "-",
                                     "=",  "+",  "?",  "#",  "%",  "/",  "^",  ",",  ":",  "@"});

bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

void add_text(Word& word, Span span, bool is_quoted) {
  Part* last = word.parts.empty() ? nullptr : &word.parts.back();
  if (last != nullptr && last->kind == Part::Kind::Text && last->is_quoted == is_quoted &&
      last->span.end == span.begin) {
    last->span.end = span.end;
  } else {
    word.parts.push_back({.span = span, .is_quoted = is_quoted});
  }
}

}  // namespace

Word text_word(Span span, bool is_quoted) {
  Word word{.span = span};
  add_text(word, span, is_quoted);
  return word;
}

Word Parser::word(Mode mode) {
  Word result{.span = {at_, at_}};
  read_parts(result, mode, mode == Mode::Document);
  result.span.end = at_;
  return result;
}

// The shell reads these only when it comes to run them, so a fault in one is none of the script's syntax.
Word Parser::document(Span span) {
  Syntax apart;
  Word body = Parser{source_.substr(0, span.end), span.begin, apart, depth_ + 1}.word(Mode::Document);
  if (apart.fault) body.parts = {{.kind = Part::Kind::Opaque, .span = span, .is_quoted = true}};
  if (apart.fault && apart.fault->is_limit) syntax_.fault = apart.fault;
  return body;
}

bool Parser::ends_word(Mode mode) const {
  if (is_over()) return true;
  const char c = peek();
  switch (mode) {
    case Mode::Plain: return is_one_of(c, " \t\n;&|()<>") && (!is_one_of(c, "<>") || peek(1) != '(');
    case Mode::Regex: return is_one_of(c, " \t\n;&)");
    case Mode::Quoted: return c == '"';
    case Mode::Document: return false;
    case Mode::Operand: return c == '}';
    case Mode::Pattern: return c == '}' || c == '/';
    case Mode::Subscript: return c == ']';
  }
  return true;
}

void Parser::read_parts(Word& word, Mode mode, bool is_quoted) {
  while (!ends_word(mode)) {
    const char c = peek();
    const bool opens_group =
        mode == Mode::Regex ? c == '(' : mode == Mode::Plain && is_one_of(c, "?*+@!") && peek(1) == '(';
    if (c == '\\') {
      read_escape(word, mode, is_quoted);
    } else if (c == '\'' && mode != Mode::Quoted && mode != Mode::Document) {
      read_single_quotes(word);
    } else if (c == '"' && mode != Mode::Document) {
      read_double_quotes(word);
    } else if (c == '`') {
      read_backticks(word, is_quoted);
    } else if (mode == Mode::Plain && is_one_of(c, "<>")) {
      Part part{.kind = Part::Kind::Opaque, .span = {at_++}, .is_quoted = true};
      read_nested_block(part);
      word.parts.push_back(std::move(part));
    } else if (c != '$' || !read_dollar(word, is_quoted)) {
      const std::size_t begin = at_;
      if (opens_group) at_ = closing(source_.find('(', at_)).value_or(at_);
      for (++at_; is_name_character(peek());) ++at_;
      add_text(word, {begin, at_}, is_quoted);
    }
  }
}

void Parser::read_escape(Word& word, Mode mode, bool is_quoted) {
  if (take("\\\n")) return;
  const std::string_view escapable = mode == Mode::Document ? "$`\\"
                                     : mode == Mode::Quoted ? "$`\\\""
                                                            : "$`\\\"}";
  if (at_ + 1 == source_.size() || (is_quoted && !is_one_of(peek(1), escapable))) {
    add_text(word, {at_, at_ + 1}, is_quoted);
    ++at_;
    return;
  }
  if (mode == Mode::Plain && !in_list_ && is_one_of(peek(1), " \t")) {
    const std::size_t end = std::min(source_.find_first_not_of(" \t", at_ + 1), source_.size());
    if (end < source_.size() && is_one_of(source_[end], "\n#"))
      syntax_.spoilt_continuations.push_back({at_, end});
  }
  add_text(word, {at_ + 1, at_ + 2}, true);
  at_ += 2;
}

void Parser::read_single_quotes(Word& word) {
  const std::size_t end = source_.find('\'', at_ + 1);
  if (end == std::string_view::npos) return stumble({at_, at_ + 1}, "this quote is never closed");
  add_text(word, {at_ + 1, end}, true);
  at_ = end + 1;
}

void Parser::read_double_quotes(Word& word) {
  const Span opener{at_, at_ + 1};
  ++at_;
  if (peek() == '"') add_text(word, {at_, at_}, true);
  read_parts(word, Mode::Quoted, true);
  if (!take("\"")) stumble(opener, "this quote is never closed");
}

void Parser::read_backticks(Word& word, bool is_quoted) {
  std::size_t end = at_ + 1;
  while (end < source_.size() && source_[end] != '`') end += source_[end] == '\\' ? 2 : 1;
  if (end >= source_.size()) return stumble({at_, at_ + 1}, "this backtick is never closed");
  Part part{.kind = Part::Kind::Output, .span = {at_, end + 1}, .is_quoted = is_quoted};
  Syntax apart;
  part.block = Parser{source_.substr(0, end), at_ + 1, apart, depth_ + 1}.script();
  if (apart.fault) part.kind = Part::Kind::Opaque;
  at_ = end + 1;
  word.parts.push_back(std::move(part));
}

bool Parser::read_dollar(Word& word, bool is_quoted) {
  const Descent descent{*this};
  if (is_over()) return true;
  Part part{.kind = Part::Kind::Parameter, .span = {at_++}, .is_quoted = is_quoted};
  if (!is_quoted && peek() == '"') return true;
  if (!is_quoted && peek() == '\'') {
    for (++at_; !is_over() && peek() != '\'';) at_ = std::min(at_ + (peek() == '\\' ? 2 : 1), source_.size());
    if (!take("'")) stumble({part.span.begin, part.span.begin + 2}, "this quote is never closed");
    part.kind = Part::Kind::Opaque;
    part.is_quoted = true;
  } else if (auto expression = arithmetic()) {
    part.kind = Part::Kind::Arithmetic;
    part.operands.push_back(*std::move(expression));
  } else if (const auto bracket = peek() == '[' ? closing(at_) : std::nullopt) {
    part.kind = Part::Kind::Arithmetic;
    part.operands.push_back(document({at_ + 1, *bracket}));
    at_ = *bracket + 1;
  } else if (peek() == '(') {
    part.kind = Part::Kind::Output;
    read_nested_block(part);
  } else if (take("{")) {
    read_braces(part);
  } else if (part.name = read_parameter_name(false); part.name.empty()) {
    --at_;
    return false;
  }
  part.span.end = at_;
  word.parts.push_back(std::move(part));
  return true;
}

void Parser::read_nested_block(Part& part) {
  const Span opener{part.span.begin, ++at_};
  const bool was_in_list = std::exchange(in_list_, false);
  part.block = block();
  in_list_ = was_in_list;
  close(")", opener);
  part.span.end = at_;
}

std::string Parser::read_parameter_name(bool in_braces) {
  const std::size_t begin = at_;
  if (is_over()) return "";
  if (is_one_of(peek(), "@*#?$!-") || (!in_braces && is_one_of(peek(), kDigits))) {
    ++at_;
  } else {
    while (is_name_character(peek())) ++at_;
  }
  return std::string{source_.substr(begin, at_ - begin)};
}

void Parser::read_braces(Part& part) {
  const Span opener{part.span.begin, at_};
  if (peek(1) != '}' && take("#")) part.operation = "length";
  const bool is_indirect = peek(1) != '}' && take("!");
  part.name = read_parameter_name(true);
  if (take("[")) {
    part.subscript.push_back(word(Mode::Subscript));
    take("]");
  }
  const auto* operation = std::ranges::find_if(kOperations, [&](auto known) { return sees(known); });
  if (operation != kOperations.end()) {
    part.operation = *operation;
    at_ += operation->size();
  } else if (peek() != '}') {
    part.kind = Part::Kind::Opaque;
  }
  if (is_indirect || part.name.empty()) part.kind = Part::Kind::Opaque;
  if (part.operation.starts_with('/')) {
    part.operands.push_back(word(Mode::Pattern));
    take("/");
  }
  Word& operand = part.operands.emplace_back(Word{.span = {at_, at_}});
  read_parts(operand, Mode::Operand, part.is_quoted);
  operand.span.end = at_;
  if (!take("}")) stumble(opener, "this `${` has no `}`");
}

std::optional<Word> Parser::arithmetic() {
  if (!sees("((")) return std::nullopt;
  const auto inner = closing(at_ + 1);
  if (!inner || !source_.substr(*inner).starts_with("))")) return std::nullopt;
  const Span expression{at_ + 2, *inner};
  at_ = *inner + 2;
  return document(expression);
}

// Looks only so far ahead, or a script of opening brackets would take its length squared.
std::optional<std::size_t> Parser::closing(std::size_t opener) const {
  constexpr std::size_t kFurthest = 1000;
  const char open = source_[opener];
  const char shut = open == '(' ? ')' : ']';
  int depth = 0;
  for (std::size_t i = opener; i < std::min(source_.size(), opener + kFurthest); ++i) {
    depth += source_[i] == open ? 1 : source_[i] == shut ? -1 : 0;
    if (depth == 0) return i;
  }
  return std::nullopt;
}

}  // namespace stoker::shell
