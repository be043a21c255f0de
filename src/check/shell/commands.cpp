// Simple commands: assignments, functions, and the builtins that change the shell.
#include <array>

#include "base/files.h"
#include "check/shell/interpreter.h"

namespace stoker::shell {
namespace {

constexpr std::size_t kCostOfEntry = 128;
constexpr std::size_t kMostItems = 1024;

// These answer a question, and `&&` after one is a condition.
constexpr auto kQuestions =
    std::to_array<std::string_view>({"grep", "egrep", "command", "which", "type", "hash", "pgrep", "ping",
                                     "nc", "diff", "cmp", "read", "getopts"});

// Sourced to set up a Python environment or a module system, and not to give settings.
bool is_activation(std::string_view path) {
  const std::string_view name = base_name(path);
  return name.starts_with("activate") || name == "conda.sh" || name == "mamba.sh" || name == "modules.sh" ||
         name.starts_with(".bash") || name.ends_with("profile") || name == "bash";
}

}  // namespace

std::size_t read_shell_options(std::span<const Value> words, ShellOptions& options) {
  std::size_t taken = 0;
  for (; taken < words.size(); ++taken) {
    const std::string& word = words[taken].text();
    if (word.size() < 2 || word == "--" || (word[0] != '-' && word[0] != '+')) break;
    if (word.starts_with("--")) continue;
    const bool takes_name = word.ends_with('o') && taken + 1 < words.size();
    const std::string name = takes_name ? words[++taken].text() : "";
    if (contains(word, 'e') || name == "errexit") options.errexit = word[0] == '-';
    if (contains(word, 'a') || name == "allexport") options.allexport = word[0] == '-';
    if (name == "pipefail") options.pipefail = word[0] == '-';
  }
  return taken;
}

const Variable* Interpreter::find(std::string_view name) const {
  const auto found = state_.variables->find(name);
  return found == state_.variables->end() ? nullptr : found->second.get();
}

Variables& Interpreter::own_variables() {
  if (state_.variables.use_count() > 1) {
    allowance_.spend(kCostOfEntry * state_.variables->size());
    state_.variables = std::make_shared<Variables>(*state_.variables);
  }
  return *state_.variables;
}

void Interpreter::store(std::string_view name, Variable variable) {
  if (variable.items.size() > kMostItems) variable.items = {Value::unknown({variable.span})};
  for (const Value& item : variable.items) allowance_.spend(kCostOfEntry + item.weight());
  own_variables()[std::string{name}] = std::make_shared<const Variable>(std::move(variable));
}

void Interpreter::store(std::string_view name, Value value, Span span) {
  const Variable* old = find(name);
  store(name, {.items = {std::move(value)}, .is_exported = old != nullptr && old->is_exported, .span = span});
}

void Interpreter::assign(const Assignment& assignment, bool exports) {
  Variable variable{.span = place(assignment.span)};
  if (assignment.appends) variable.items = look_up(assignment.name, variable.span).value_or(Values{});
  if (assignment.is_list) {
    for (const Word& word : assignment.values) expand_into(variable.items, word);
  } else {
    if (variable.items.empty()) variable.items.emplace_back();
    variable.items.front() += expand(assignment.values.front());
  }
  if (assignment.is_element) variable.items = {Value::unknown({variable.span})};
  const Variable* old = find(assignment.name);
  variable.is_exported = exports || state_.options.allexport || (old != nullptr && old->is_exported);
  observer_.assigned(assignment.name, variable, circumstances_);
  store(assignment.name, std::move(variable));
}

Call Interpreter::make_call(const Statement& statement) {
  Call call{.span = place(statement.span), .input = std::exchange(input_, std::nullopt)};
  const bool is_test = !statement.words.empty() && written(statement.words[0].span) == "[[";
  for (const Word& word : statement.words) {
    is_test ? call.words.push_back(expand(word)) : expand_into(call.words, word);
  }
  for (const Redirection& redirection : statement.redirections) {
    Value value = expand(redirection.document ? *redirection.document : redirection.target);
    if (redirection.sign.starts_with("<<")) {
      call.input = std::move(value);
    } else {
      call.streams.push_back({redirection.sign, std::move(value), place(redirection.span)});
    }
  }
  call.functions = state_.functions;
  call.circumstances = circumstances_;
  call.options = state_.options;
  return call;
}

Truth Interpreter::walk_simple(const Statement& statement) {
  Call call = make_call(statement);
  const std::string name = call.words.empty() ? "" : call.words[0].text();
  if (is_declaration(name)) {
    observer_.declared(call);
    declare(call, statement.assignments);
    return Truth::Yes;
  }
  // Assignments before a command are for it alone.
  const bool are_passing = !call.words.empty() && !statement.assignments.empty();
  const std::shared_ptr<Variables> before = are_passing ? state_.variables : nullptr;
  for (const Assignment& assignment : statement.assignments) assign(assignment, are_passing);
  if (call.words.empty() && call.streams.empty()) return Truth::Likely;
  call.variables = state_.variables;

  const auto function = call.functions->find(name);
  const bool is_function = function != call.functions->end();
  if (is_function) {
    const Truth status = call_function(function->second, call);
    if (are_passing) state_.variables = before;
    return status;
  }
  if (are_passing) state_.variables = before;
  output_ = observer_.called(call);
  allowance_.spend(output_.weight());
  call.variables.reset();
  return call.words.empty() ? Truth::Maybe : run_builtin(call);
}

Truth Interpreter::call_function(const Function& function, const Call& call) {
  Variables shadowed;
  Variables* const outer_shadowed = std::exchange(shadowed_, &shadowed);
  auto outer_arguments = std::exchange(state_.arguments, Values{call.words.begin() + 1, call.words.end()});
  auto outer_program = std::exchange(program_, function.program);
  // A function that calls itself is followed no further.
  const auto all_functions = state_.functions;
  allowance_.spend(kCostOfEntry * all_functions->size());
  state_.functions = std::make_shared<Functions>(*all_functions);
  state_.functions->erase(call.words[0].text());

  walk(*function.body);

  state_.functions = all_functions;
  for (auto& [name, variable] : shadowed) {
    variable ? void(own_variables()[name] = variable) : void(own_variables().erase(name));
  }
  if (state_.flow == Flow::Left) state_.flow = Flow::Onward;
  program_ = std::move(outer_program);
  state_.arguments = std::move(outer_arguments);
  shadowed_ = outer_shadowed;
  output_ = Value::unknown({call.span});
  return Truth::Maybe;
}

void Interpreter::declare(const Call& call, const std::vector<Assignment>& assignments) {
  const std::string& command = call.words[0].text();
  const auto has_flag = [&](char letter) {
    return std::ranges::any_of(call.words, [&](const Value& word) {
      return word.text().starts_with('-') && contains(word.text(), letter);
    });
  };
  if (has_flag('f') || has_flag('p')) return;
  const bool exports = command == "export" ? !has_flag('n') : has_flag('x');
  const auto keep_local = [&](const std::string& name) {
    if (shadowed_ == nullptr || command == "export" || command == "readonly" || has_flag('g')) return;
    const auto old = state_.variables->find(name);
    shadowed_->emplace(name, old == state_.variables->end() ? nullptr : old->second);
  };
  for (const Assignment& assignment : assignments) {
    keep_local(assignment.name);
    assign(assignment, exports);
    if (has_flag('A') || has_flag('i')) store(assignment.name, Value::unknown({call.span}), call.span);
  }
  for (const Value& word : std::span{call.words}.subspan(1)) {
    const auto [name, value] = cut(word.text(), '=');
    if (!is_name(name)) continue;
    keep_local(std::string{name});
    const Variable* old = find(name);
    Variable variable =
        old != nullptr ? *old : Variable{{observer_.inherited(name, call.span)}, false, false, call.span};
    if (value) variable = {.items = {word.slice(name.size() + 1)}, .span = call.span};
    variable.is_exported = variable.is_exported || exports;
    store(name, std::move(variable));
  }
}

Truth Interpreter::run_builtin(const Call& call) {
  const std::string& name = call.words[0].text();
  std::span<const Value> arguments = std::span{call.words}.subspan(1);
  if (name == "test" || name == "[" || name == "[[") {
    if (name == "[" && !arguments.empty()) arguments = arguments.first(arguments.size() - 1);
    if (arguments.size() == 3 && compares_numbers(arguments[1].text())) {
      for (const Value& side : {arguments[0], arguments[2]}) observer_.counted(side, circumstances_);
    }
    return decide(arguments);
  }
  if (name == "true" || name == ":" || name == "false") return truth(name != "false");
  if (name == "exit" || (name == "exec" && !arguments.empty())) {
    state_.flow = Flow::Exited;
  } else if (name == "return" || name == "break" || name == "continue") {
    state_.flow = Flow::Left;
  } else if (name == "set") {
    set_options(arguments);
  } else if (name == "shift") {
    state_.arguments.reset();
  } else if (name == "unset") {
    for (const Value& word : arguments) store(word.text(), {.is_unset = true, .span = call.span});
  } else if (name == "eval") {
    run(std::make_shared<const Program>(joined({arguments.begin(), arguments.end()})));
  } else if (name == "let") {
    for (const Value& word : arguments) evaluate(word, call.span);
  } else if (name == "cd" || name == "pushd") {
    const Traits traits = arguments.empty() ? 0 : arguments.back().traits() & (kScriptFolder | kNodeLocal);
    store("PWD", Value::unknown({call.span, static_cast<Traits>(traits | kPresent)}), call.span);
  } else if ((name == "source" || name == ".") && !arguments.empty()) {
    doubt_settings(arguments[0], call.span);
  } else if (name == "read" || name == "mapfile" || name == "readarray" || name == "getopts" ||
             (name == "printf" && !arguments.empty() && arguments[0] == "-v")) {
    read_into_variables(call);
  }
  return contains(kQuestions, name) ? Truth::Maybe : Truth::Likely;
}

void Interpreter::set_options(std::span<const Value> words) {
  if (read_shell_options(words, state_.options) < words.size()) state_.arguments.reset();
}

void Interpreter::read_into_variables(const Call& call) {
  const bool takes_all = call.words[0] == "read" && call.input && contains(call.words, "", &Value::text);
  const Traits traits = call.input ? call.input->traits() & kNodeName : 0;
  for (const Value& word : std::span{call.words}.subspan(1)) {
    if (is_name(word.text()))
      store(word.text(), takes_all ? *call.input : Value::unknown({call.span, traits}), call.span);
  }
}

// A file of settings may replace the script's own defaults. A command line is unlikely to be one of them.
void Interpreter::doubt_settings(const Value& sourced_file, Span span) {
  if (is_activation(sourced_file.text())) return;
  for (auto& [name, variable] : own_variables()) {
    if (variable->items.size() != 1 || !variable->items[0].number() || variable->items[0].has(kBatchRank))
      continue;
    variable = std::make_shared<const Variable>(
        Variable{{Value::unknown({span, kPresent})}, variable->is_exported, false, variable->span});
  }
}

}  // namespace stoker::shell
