// Shared by the two halves of the parser: statements.cpp and words.cpp.
#pragma once

#include "check/shell/syntax.h"

namespace stoker::shell {

class Parser {
 public:
  // Reads `source` from `begin`, and adds its notes to `syntax`.
  Parser(std::string_view source, std::size_t begin, Syntax& syntax, int depth = 0)
      : source_(source), at_(begin), syntax_(syntax), depth_(depth) {}

  Block script();

 private:
  // What ends a word, and what a backslash or a quote means in it.
  enum class Mode {
    Plain,
    Regex,     // after =~
    Quoted,    // between double quotes
    Document,  // a here-document or arithmetic: to the end of the source
    Operand,   // in ${...}
    Pattern,   // the same, up to a slash
    Subscript,
  };

  struct AwaitedDocument {
    std::string delimiter;
    bool strips_tabs = false;
    bool is_literal = false;
    std::shared_ptr<Word> body;
  };

  // Counts one level of nesting while it lives.
  class Descent {
   public:
    explicit Descent(Parser& parser);
    Descent(const Descent&) = delete;
    Descent& operator=(const Descent&) = delete;
    ~Descent() { --parser_.depth_; }

   private:
    Parser& parser_;
  };

  // After a fault the source seems to have ended, which unwinds every loop.
  bool is_over() const { return at_ >= source_.size() || syntax_.fault; }
  char peek(std::size_t ahead = 0) const {
    return syntax_.fault || at_ + ahead >= source_.size() ? '\0' : source_[at_ + ahead];
  }
  bool sees(std::string_view text) const {
    return peek() == text[0] && source_.substr(at_).starts_with(text);
  }
  bool take(std::string_view text);
  void stumble(Span span, std::string what);

  void skip_blanks();
  void skip_lines();
  std::string_view keyword() const;
  bool take_keyword(std::string_view word);
  void close(std::string_view closer, Span opener);
  bool ends_block() const;
  void refuse_token();

  Block block();
  Statement chain();
  Statement pipeline();
  Statement command();
  bool read_compound(Statement& statement);
  void read_if(Statement& statement, Span opener);
  void read_for(Statement& statement, Span opener);
  void read_case(Statement& statement, Span opener);
  void read_test(Statement& statement, Span opener);
  void read_loop_body(Statement& statement, Span opener);
  void read_function_body(Statement& statement);
  void read_simple(Statement& statement);
  bool read_assignment(Statement& statement);
  bool read_redirection(Statement& statement);
  void read_documents();

  Word word(Mode mode = Mode::Plain);
  void read_parts(Word& word, Mode mode, bool is_quoted);
  bool ends_word(Mode mode) const;
  void read_escape(Word& word, Mode mode, bool is_quoted);
  void read_single_quotes(Word& word);
  void read_double_quotes(Word& word);
  void read_backticks(Word& word, bool is_quoted);
  bool read_dollar(Word& word, bool is_quoted);
  void read_braces(Part& part);
  void read_nested_block(Part& part);
  std::string read_parameter_name(bool in_braces);
  std::optional<Word> arithmetic();
  Word document(Span span);
  std::optional<std::size_t> closing(std::size_t opener) const;

  std::string_view source_;
  std::size_t at_;
  Syntax& syntax_;
  int depth_;
  bool in_list_ = false;
  std::vector<AwaitedDocument> awaited_;
};

// It means the same in every mode, and never ends a word.
inline bool is_name_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

Word text_word(Span span, bool is_quoted);

}  // namespace stoker::shell
