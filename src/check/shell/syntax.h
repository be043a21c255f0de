// A shell script as a tree. It holds no text, only spans of the source, so that a value can say where each of
// its bytes was written.
#pragma once

#include <memory>
#include <optional>

#include "check/finding.h"

namespace stoker::shell {

struct Statement;
struct Word;
using Block = std::vector<Statement>;

struct Part {
  enum class Kind {
    Text,
    Parameter,   // $name, ${name[subscript]:-operand}
    Output,      // $(block)
    Arithmetic,  // $((operand))
    Opaque,      // <(block), $'\n' and the like, whose value is not worked out
  };

  Kind kind = Kind::Text;
  Span span;
  bool is_quoted = false;
  std::string name;
  std::string operation;  // as written after the name, or "length"
  std::vector<Word> subscript;
  std::vector<Word> operands;
  Block block;
};

struct Word {
  std::vector<Part> parts;
  Span span;
};

struct Assignment {
  std::string name;
  bool appends = false;
  bool is_list = false;     // name=(a b)
  bool is_element = false;  // name[i]=a
  std::vector<Word> values;
  Span span;
};

struct Redirection {
  std::string sign;  // such as > or <<, without a descriptor's number
  Word target;
  std::shared_ptr<Word> document;  // of <<, which is read after the rest of its line
  Span span;
};

struct Statement {
  enum class Kind {
    Simple,      // also [[ ]], as a command of that name
    Arithmetic,  // ((words[0]))
    Pipeline,    // of blocks[0]
    Chain,       // of blocks[0], joined by && and ||
    Group,
    Subshell,
    If,        // blocks: a condition and its branch, for each; then perhaps the else
    While,     // blocks: the condition and the body
    For,       // words: the name, then its values
    Case,      // words[0] against the patterns of each block
    Function,  // words[0] is its name
  };

  Kind kind = Kind::Simple;
  Span span;
  bool follows_or = false;  // in a chain; else it follows &&
  bool is_negated = false;
  bool in_background = false;
  std::vector<Assignment> assignments;
  std::vector<Word> words;
  std::vector<Redirection> redirections;
  std::vector<Block> blocks;
  std::vector<std::vector<Word>> patterns;
};

struct SyntaxFault {
  Span span;
  std::string what;
  bool is_limit = false;  // ours, and not the shell's
};

struct Syntax {
  Block statements;  // up to the fault: the shell runs as much
  std::optional<SyntaxFault> fault;
  std::vector<Span> comments;
  std::vector<Span> spoilt_continuations;  // a backslash and the blanks after it
  std::vector<Span> placeholders;          // <name>, which is two redirections
};

// Reads bash, and so the POSIX shell. It ends in time and stack for any bytes.
Syntax parse(std::string_view source);

bool is_name(std::string_view text);
// export and its like, whose arguments are assignments.
bool is_declaration(std::string_view command);

}  // namespace stoker::shell
