#include <array>

#include "base/text.h"
#include "check/shell/parser.h"
#include "model/units.h"

namespace stoker::shell {
namespace {

constexpr auto kClosers =
    std::to_array<std::string_view>({"then", "elif", "else", "fi", "do", "done", "esac", "}"});
// The longest first.
constexpr auto kRedirectionSigns = std::to_array<std::string_view>(
    {"<<<", "<<-", "&>>", "<<", ">>", "<&", ">&", "<>", ">|", "&>", "<", ">"});
constexpr std::string_view kRedirectionStarts = "<>&0123456789";
constexpr std::string_view kWordEnds = " \t\n;&|<>()";

// <your name>, but not <input >output.
bool looks_like_placeholder(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  const auto [name, after] = cut(text.substr(1, kLongest), '>');
  return after && !name.empty() && !name.starts_with(' ') && !name.starts_with("/dev/") &&
         name.find_first_of("\n<;&|$\"") == std::string_view::npos && !trim(name).ends_with(" 2") &&
         trim(name) == name;
}

Statement wrapped_in(Statement::Kind kind, Block members) {
  if (members.size() == 1) return std::move(members.front());
  Statement whole{.kind = kind, .span = {members.front().span.begin, members.back().span.end}};
  whole.blocks.push_back(std::move(members));
  return whole;
}

}  // namespace

bool is_name(std::string_view text) {
  return !text.empty() && !contains(kDigits, text[0]) && std::ranges::all_of(text, is_name_character);
}

bool is_declaration(std::string_view command) {
  return command == "export" || command == "local" || command == "declare" || command == "typeset" ||
         command == "readonly";
}

Syntax parse(std::string_view source) {
  Syntax syntax;
  syntax.statements = Parser{source, 0, syntax}.script();
  return syntax;
}

Parser::Descent::Descent(Parser& parser) : parser_(parser) {
  if (++parser.depth_ <= kMaxNesting || parser.syntax_.fault) return;
  parser.stumble({parser.at_, parser.at_ + 1}, fmt::format("it is nested more than {} deep", kMaxNesting));
  parser.syntax_.fault->is_limit = true;
}

bool Parser::take(std::string_view text) {
  if (!sees(text)) return false;
  at_ += text.size();
  return true;
}

void Parser::stumble(Span span, std::string what) {
  if (!syntax_.fault) syntax_.fault = {span, std::move(what)};
}

void Parser::skip_blanks() {
  while (take(" ") || take("\t") || take("\\\n")) {
  }
  if (peek() != '#') return;
  const std::size_t begin = std::exchange(at_, std::min(source_.find('\n', at_), source_.size()));
  syntax_.comments.push_back({begin, at_});
}

void Parser::skip_lines() {
  for (skip_blanks(); take("\n"); skip_blanks()) read_documents();
}

std::string_view Parser::keyword() const {
  constexpr std::size_t kLongest = 9;
  const std::string_view ahead = is_over() ? "" : source_.substr(at_, kLongest);
  return ahead.substr(0, ahead.find_first_of(kWordEnds));
}

bool Parser::take_keyword(std::string_view word) { return sees(word) && keyword() == word && take(word); }

void Parser::close(std::string_view closer, Span opener) {
  if (closer == ")" ? take(closer) : take_keyword(closer)) return;
  stumble(opener, fmt::format("this `{}` has no `{}`",
                              source_.substr(opener.begin, opener.end - opener.begin), closer));
}

bool Parser::ends_block() const {
  return is_over() || peek() == ')' || sees(";;") || sees(";&") || contains(kClosers, keyword());
}

void Parser::refuse_token() {
  if (is_over() || peek() == '\n') return stumble({at_ - 1, at_}, "the line ends where more must follow");
  const std::size_t length = std::max<std::size_t>(keyword().size(), 1);
  stumble({at_, at_ + length}, fmt::format("`{}` cannot stand here", source_.substr(at_, length)));
}

Block Parser::script() {
  Block statements = block();
  if (!is_over()) refuse_token();
  return statements;
}

Block Parser::block() {
  Block statements;
  for (skip_lines(); !ends_block(); skip_lines()) {
    Statement statement = chain();
    statement.in_background = take("&");
    if (!statement.in_background && !ends_block() && !take(";") && peek() != '\n') refuse_token();
    if (!syntax_.fault) statements.push_back(std::move(statement));
  }
  return statements;
}

Statement Parser::chain() {
  Block members;
  members.push_back(pipeline());
  while (sees("&&") || sees("||")) {
    const bool follows_or = sees("||");
    at_ += 2;
    skip_lines();
    members.push_back(pipeline());
    members.back().follows_or = follows_or;
  }
  return wrapped_in(Statement::Kind::Chain, std::move(members));
}

Statement Parser::pipeline() {
  bool is_negated = false;
  for (;; skip_blanks()) {
    if (take_keyword("!")) {
      is_negated = !is_negated;
    } else if (take_keyword("time")) {
      skip_blanks();
      take_keyword("-p");
      if (is_over() || peek() == '\n') return {.span = {at_, at_}};
    } else {
      break;
    }
  }
  Block members;
  members.push_back(command());
  while (!sees("||") && (take("|&") || take("|"))) {
    skip_lines();
    members.push_back(command());
  }
  Statement whole = wrapped_in(Statement::Kind::Pipeline, std::move(members));
  whole.is_negated = is_negated;
  return whole;
}

Statement Parser::command() {
  const Descent descent{*this};
  Statement statement{.span = {at_, at_}};
  if (!read_compound(statement)) {
    read_simple(statement);
    return statement;
  }
  statement.span.end = at_;
  for (skip_blanks(); read_redirection(statement); skip_blanks()) {
  }
  return statement;
}

bool Parser::read_compound(Statement& statement) {
  using Kind = Statement::Kind;
  const std::string_view first = keyword();
  const Span opener{at_, at_ + std::max<std::size_t>(first.size(), 1)};
  if (auto expression = arithmetic()) {
    statement.kind = Kind::Arithmetic;
    statement.words.push_back(*std::move(expression));
  } else if (take("(") || take_keyword("{")) {
    statement.kind = first.empty() ? Kind::Subshell : Kind::Group;
    statement.blocks.push_back(block());
    close(first.empty() ? ")" : "}", opener);
  } else if (take_keyword("if")) {
    read_if(statement, opener);
  } else if (take_keyword("while") || take_keyword("until")) {
    statement.kind = Kind::While;
    statement.blocks.push_back(block());
    read_loop_body(statement, opener);
  } else if (take_keyword("for") || take_keyword("select")) {
    read_for(statement, opener);
  } else if (take_keyword("case")) {
    read_case(statement, opener);
  } else if (take_keyword("[[")) {
    read_test(statement, opener);
  } else if (take_keyword("function")) {
    skip_blanks();
    statement.words.push_back(word());
    read_function_body(statement);
  } else {
    return false;
  }
  return true;
}

void Parser::read_if(Statement& statement, Span opener) {
  statement.kind = Statement::Kind::If;
  do {
    statement.blocks.push_back(block());
    close("then", opener);
    statement.blocks.push_back(block());
  } while (take_keyword("elif"));
  if (take_keyword("else")) statement.blocks.push_back(block());
  close("fi", opener);
}

void Parser::read_for(Statement& statement, Span opener) {
  statement.kind = Statement::Kind::For;
  skip_blanks();
  if (auto expressions = arithmetic()) {
    statement.kind = Statement::Kind::While;
    Statement condition{.kind = Statement::Kind::Arithmetic, .span = expressions->span};
    condition.words.push_back(*std::move(expressions));
    statement.blocks.emplace_back().push_back(std::move(condition));
  } else {
    statement.words.push_back(word());
    skip_lines();
    if (take_keyword("in")) {
      for (skip_blanks(); !ends_word(Mode::Plain); skip_blanks()) statement.words.push_back(word());
    }
  }
  skip_blanks();
  take(";");
  skip_lines();
  read_loop_body(statement, opener);
}

void Parser::read_loop_body(Statement& statement, Span opener) {
  const bool in_braces = take_keyword("{");
  if (!in_braces) close("do", opener);
  statement.blocks.push_back(block());
  close(in_braces ? "}" : "done", opener);
}

void Parser::read_case(Statement& statement, Span opener) {
  statement.kind = Statement::Kind::Case;
  skip_blanks();
  statement.words.push_back(word());
  skip_lines();
  close("in", opener);
  for (skip_lines(); !is_over() && keyword() != "esac"; skip_lines()) {
    take("(");
    std::vector<Word>& patterns = statement.patterns.emplace_back();
    do {
      skip_blanks();
      patterns.push_back(word());
      skip_blanks();
    } while (take("|"));
    if (!take(")")) refuse_token();
    statement.blocks.push_back(block());
    if (!take(";;&") && !take(";;") && !take(";&")) break;
  }
  close("esac", opener);
}

void Parser::read_test(Statement& statement, Span opener) {
  statement.words.push_back(text_word(opener, false));
  bool awaits_regex = false;
  for (skip_lines(); !is_over() && keyword() != "]]" && peek() != ';'; skip_lines()) {
    const std::size_t begin = at_;
    if (!awaits_regex && ends_word(Mode::Plain)) {
      at_ += sees("&&") || sees("||") ? 2 : 1;
      statement.words.push_back(text_word({begin, at_}, false));
    } else {
      statement.words.push_back(word(awaits_regex ? Mode::Regex : Mode::Plain));
    }
    awaits_regex = source_.substr(begin, at_ - begin) == "=~";
  }
  close("]]", opener);
}

void Parser::read_function_body(Statement& statement) {
  statement.kind = Statement::Kind::Function;
  skip_blanks();
  if (const Span opener{at_, at_ + 1}; take("(")) {
    skip_blanks();
    if (!take(")")) stumble(opener, "`(` cannot stand here without quotes");
  }
  skip_lines();
  statement.blocks.emplace_back().push_back(command());
}

void Parser::read_simple(Statement& statement) {
  bool takes_assignments = true;
  for (; !is_over(); skip_blanks()) {
    if (peek() == '(' && statement.words.size() == 1) return read_function_body(statement);
    if (!read_redirection(statement) && !(takes_assignments && read_assignment(statement))) {
      if (ends_word(Mode::Plain)) break;
      const Span span = statement.words.emplace_back(word()).span;
      if (statement.words.size() == 1)
        takes_assignments = is_declaration(source_.substr(span.begin, span.end - span.begin));
    }
    statement.span.end = at_;
  }
  if (statement.span.end == statement.span.begin) refuse_token();
}

bool Parser::read_assignment(Statement& statement) {
  std::size_t end = at_;
  while (end < source_.size() && is_name_character(source_[end])) ++end;
  Assignment assignment{.name = std::string{source_.substr(at_, end - at_)}, .span = {at_, at_}};
  if (!is_name(assignment.name)) return false;
  if (source_.substr(end).starts_with('[')) {
    const auto bracket = closing(end);
    if (!bracket) return false;
    assignment.is_element = true;
    end = *bracket + 1;
  }
  assignment.appends = source_.substr(end).starts_with("+=");
  if (!assignment.appends && !source_.substr(end).starts_with('=')) return false;
  at_ = end + (assignment.appends ? 2 : 1);

  const Span opener{at_, at_ + 1};
  assignment.is_list = take("(");
  if (assignment.is_list) {
    const bool was_in_list = std::exchange(in_list_, true);
    for (skip_lines(); !ends_word(Mode::Plain); skip_lines()) assignment.values.push_back(word());
    in_list_ = was_in_list;
    close(")", opener);
  } else {
    assignment.values.push_back(word());
  }
  assignment.span.end = at_;
  statement.assignments.push_back(std::move(assignment));
  return true;
}

bool Parser::read_redirection(Statement& statement) {
  if (!contains(kRedirectionStarts, peek())) return false;
  const std::size_t begin = at_;
  const std::string_view rest =
      source_.substr(std::min(source_.find_first_not_of(kDigits, at_), source_.size()));
  const auto* sign =
      std::ranges::find_if(kRedirectionSigns, [&](auto known) { return rest.starts_with(known); });
  if (sign == kRedirectionSigns.end() || rest.starts_with("<(") || rest.starts_with(">(")) return false;
  at_ = source_.size() - rest.size() + sign->size();
  if (*sign == "<" && looks_like_placeholder(rest))
    syntax_.placeholders.push_back({at_ - 1, at_ + rest.find('>')});
  skip_blanks();
  if (ends_word(Mode::Plain)) {
    stumble({begin, begin + 1}, fmt::format("`{}` is not followed by a file's name", *sign));
    return false;
  }
  Redirection redirection{std::string{*sign}, word()};
  redirection.span = {begin, at_};
  if (*sign == "<<" || *sign == "<<-") {
    const Span span = redirection.target.span;
    AwaitedDocument awaited{std::string{source_.substr(span.begin, span.end - span.begin)}, *sign == "<<-"};
    awaited.is_literal =
        std::erase_if(awaited.delimiter, [](char c) { return c == '"' || c == '\'' || c == '\\'; }) > 0;
    redirection.document = awaited.body = std::make_shared<Word>();
    awaited_.push_back(std::move(awaited));
  }
  statement.redirections.push_back(std::move(redirection));
  return true;
}

void Parser::read_documents() {
  for (const AwaitedDocument& awaited : std::exchange(awaited_, {})) {
    Span body{at_, at_};
    while (!is_over()) {
      std::string_view line = cut(source_.substr(at_), '\n').before;
      const std::size_t line_end = at_ + line.size();
      if (awaited.strips_tabs) line.remove_prefix(std::min(line.find_first_not_of('\t'), line.size()));
      // Bash lets the bracket of a $( ) follow the delimiter.
      const bool closes_bracket = depth_ > 1 && line.starts_with(awaited.delimiter + ")");
      at_ = closes_bracket ? line_end - line.size() + awaited.delimiter.size()
                           : std::min(line_end + 1, source_.size());
      if (closes_bracket || line == awaited.delimiter) break;
      body.end = at_;
    }
    *awaited.body = awaited.is_literal ? text_word(body, true) : document(body);
  }
}

}  // namespace stoker::shell
