// Walks a script as the shell would, and runs nothing.
//
// A condition that is known takes its branch. Otherwise every branch is walked, and afterwards a variable
// holds what they agree on. A loop's body is walked once. Each command is shown to the Observer, who says
// what it prints.
#pragma once

#include <functional>
#include <map>

#include "check/shell/conditions.h"
#include "check/shell/syntax.h"

namespace stoker::shell {

struct Variable {
  Values items;  // one, unless it is an array
  bool is_exported = false;
  bool is_unset = false;
  Span span;  // of its last assignment
};
using Variables = std::map<std::string, std::shared_ptr<const Variable>, std::less<>>;

// Parsed text, which may itself be a value: the argument of eval or bash -c.
struct Program {
  explicit Program(Value text) : source(std::move(text)), syntax(parse(source.text())) {}

  Value source;
  Syntax syntax;
};

struct Function {
  std::shared_ptr<const Program> program;
  const Statement* body = nullptr;
};
using Functions = std::map<std::string, Function, std::less<>>;

// How a command comes to run.
struct Circumstances {
  bool is_conditional = false;  // on something unknown
  bool in_loop = false;
  bool is_loop_condition = false;
  bool in_background = false;
  bool is_captured = false;  // by $( )
  bool is_tested = false;    // its status is
  bool is_piped = false;     // into another command
};

struct ShellOptions {
  bool errexit = false;
  bool pipefail = false;
  bool allexport = false;
};

struct Stream {
  std::string sign;
  Value file;
  Span span;
};

struct Call {
  Values words;  // none, for redirections alone
  Span span;
  std::shared_ptr<const Variables> variables;  // with its own assignments, as exported ones
  std::shared_ptr<const Functions> functions;
  std::optional<Value> input;  // from a here-document or a pipe
  std::vector<Stream> streams;
  Circumstances circumstances;
  ShellOptions options;

  // What the script has put in the command's environment under that name.
  const Variable* exported(std::string_view name) const;
};

struct Observer {
  // A variable that the script has not set.
  std::function<Value(std::string_view name, Span use)> inherited;
  // Every command but a function's call. Returns what it prints.
  std::function<Value(const Call& call)> called;
  std::function<void(std::string_view name, const Variable& variable, const Circumstances&)> assigned;
  // A value in arithmetic, or in a comparison of numbers.
  std::function<void(const Value& value, const Circumstances&)> counted;
  // export and its like, with the words that are no assignments.
  std::function<void(const Call& call)> declared = [](const Call&) {};
};

// Shared by a script and the shells that it starts, so that the walk ends whatever they hold.
class Allowance {
 public:
  bool spend(std::size_t work) {
    left_ -= std::min(left_, work);
    return left_ > 0;
  }
  bool is_spent() const { return left_ == 0; }

  int depth = 0;

 private:
  std::size_t left_ = std::size_t{64} << 20;  // in bytes handled, or thereabouts
};

struct ShellStart {
  Value name;                       // $0
  std::optional<Values> arguments;  // absent: unknown
  ShellOptions options;
  Circumstances circumstances;
  const Call* parent = nullptr;  // whose environment it gets
};

class Interpreter {
 public:
  Interpreter(const Observer& observer, Allowance& allowance, ShellStart start);

  // Returns what it prints.
  Value run(std::shared_ptr<const Program> program);

 private:
  enum class Flow { Onward, Left, Exited };  // Left: by return, break or continue

  // Copied at each branch, so the maps are shared until they are changed.
  struct State {
    std::shared_ptr<Variables> variables;
    std::shared_ptr<Functions> functions;
    std::optional<Values> arguments;
    ShellOptions options;
    Flow flow = Flow::Onward;
  };

  // interpreter.cpp
  Truth walk(const Block& block);
  Truth walk(const Statement& statement);
  Truth walk_kind(const Statement& statement);
  Truth walk_chain(const Block& members);
  Truth walk_pipeline(const Block& members);
  Truth walk_condition(const Block& block);
  void walk_if(const Statement& statement);
  void walk_case(const Statement& statement);
  void walk_loop(const Statement& statement);
  template <class Action>
  auto under(bool Circumstances::*circumstance, Action action);
  void perhaps(const Block& block, std::vector<State>& outcomes);
  void settle(std::vector<State> outcomes);
  Value capture(const Block& block, Span span);

  // commands.cpp
  Truth walk_simple(const Statement& statement);
  Call make_call(const Statement& statement);
  Truth call_function(const Function& function, const Call& call);
  Truth run_builtin(const Call& call);
  void declare(const Call& call, const std::vector<Assignment>& assignments);
  void read_into_variables(const Call& call);
  void set_options(std::span<const Value> words);
  void doubt_settings(const Value& sourced_file, Span span);
  void assign(const Assignment& assignment, bool exports);
  void store(std::string_view name, Variable variable);
  void store(std::string_view name, Value value, Span span);
  Variables& own_variables();
  const Variable* find(std::string_view name) const;

  // expansion.cpp
  void expand_into(Values& fields, const Word& word);
  Value expand(const Word& word);
  Values expand(const Part& part);
  Values expand_parameter(const Part& part);
  std::optional<Values> look_up(std::string_view name, Span span);
  Values select(Values items, const Part& part);
  Value edit(const Value& value, const Part& part);
  Value evaluate(const Value& expression, Span span);
  std::string_view written(Span span) const;
  Span place(Span span) const { return program_->source.span_of(span); }

  const Observer& observer_;
  Allowance& allowance_;
  Value name_;
  State state_;
  Circumstances circumstances_;
  std::shared_ptr<const Program> program_;
  std::optional<Value> input_;     // of the next command
  Value output_;                   // of the last one
  Variables* shadowed_ = nullptr;  // what the running function's locals hide; null for one that was not set
};

// For `set` and a shell's own command line. Returns how many of the words it took.
std::size_t read_shell_options(std::span<const Value> words, ShellOptions& options);

}  // namespace stoker::shell
