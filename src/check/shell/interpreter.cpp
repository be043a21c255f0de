#include "check/shell/interpreter.h"

#include "base/text.h"
#include "model/units.h"

namespace stoker::shell {
namespace {

constexpr std::size_t kCostOfStatement = 1024;
constexpr std::size_t kCostOfVariable = 128;

// `b` is null where the other branch never set it.
std::shared_ptr<const Variable> agreement(const Variable& a, const Variable* b) {
  Variable both{.is_exported = a.is_exported || (b != nullptr && b->is_exported), .span = a.span};
  const std::size_t shared = b == nullptr ? 0 : std::min(a.items.size(), b->items.size());
  for (std::size_t i = 0; i < shared; ++i) both.items.push_back(a.items[i].either(b->items[i]));
  if (b == nullptr || a.items.size() != b->items.size()) both.items.push_back(Value::unknown({a.span}));
  both.is_unset = b != nullptr && a.is_unset && b->is_unset;
  return std::make_shared<const Variable>(std::move(both));
}

Variables agreement(Variables a, const Variables& b) {
  for (auto& [name, variable] : a) {
    const auto other = b.find(name);
    if (other == b.end() || other->second != variable)
      variable = agreement(*variable, other == b.end() ? nullptr : other->second.get());
  }
  for (const auto& [name, variable] : b) {
    if (!a.contains(name)) a[name] = agreement(*variable, nullptr);
  }
  return a;
}

// What a child shell knows of a variable that its parent did not export.
std::shared_ptr<const Variable> withheld(const Variable& variable) {
  auto lost = std::make_shared<Variable>(Variable{.span = variable.span});
  lost->items.push_back(Value::unknown({variable.span, kNotExported}));
  return lost;
}

}  // namespace

const Variable* Call::exported(std::string_view name) const {
  const auto found = variables->find(name);
  return found != variables->end() && found->second->is_exported && !found->second->items.empty()
             ? found->second.get()
             : nullptr;
}

Interpreter::Interpreter(const Observer& observer, Allowance& allowance, ShellStart start)
    : observer_(observer),
      allowance_(allowance),
      name_(std::move(start.name)),
      state_{std::make_shared<Variables>(), std::make_shared<Functions>(), std::move(start.arguments),
             start.options},
      circumstances_(start.circumstances) {
  if (start.parent == nullptr) return;
  allowance_.spend(kCostOfVariable * (start.parent->variables->size() + start.parent->functions->size()));
  *state_.functions = *start.parent->functions;
  for (const auto& [name, variable] : *start.parent->variables) {
    // Slurm sets its own afresh for each task, and what the submitter has is exported already.
    if (name.starts_with("SLURM") || variable->is_unset) continue;
    const bool is_passed = variable->is_exported || name == "PATH" || name == "PWD";
    state_.variables->emplace_hint(state_.variables->end(), name, is_passed ? variable : withheld(*variable));
  }
}

Value Interpreter::run(std::shared_ptr<const Program> program) {
  allowance_.spend(program->source.weight() * 8);
  const auto outer = std::exchange(program_, std::move(program));
  walk(program_->syntax.statements);
  program_ = outer;
  return output_;
}

template <class Action>
auto Interpreter::under(bool Circumstances::*circumstance, Action action) {
  struct Restorer {
    bool& flag;
    bool was;
    ~Restorer() { flag = was; }
  };
  const Restorer restorer{circumstances_.*circumstance, std::exchange(circumstances_.*circumstance, true)};
  return action();
}

Truth Interpreter::walk(const Block& block) {
  Truth status = Truth::Yes;
  for (const Statement& statement : block) {
    if (state_.flow != Flow::Onward) break;
    status = walk(statement);
  }
  return status;
}

Truth Interpreter::walk(const Statement& statement) {
  if (allowance_.depth >= kMaxNesting) allowance_.spend(std::string::npos);
  if (!allowance_.spend(kCostOfStatement)) return Truth::Maybe;
  ++allowance_.depth;
  Truth status = Truth::Yes;
  if (statement.in_background) {
    const State before = state_;
    under(&Circumstances::in_background, [&] { walk_kind(statement); });
    state_ = before;
  } else {
    status = walk_kind(statement);
  }
  --allowance_.depth;
  return statement.is_negated ? negation(status) : status;
}

Truth Interpreter::walk_kind(const Statement& statement) {
  using Kind = Statement::Kind;
  switch (statement.kind) {
    case Kind::Simple: return walk_simple(statement);
    case Kind::Arithmetic: {
      const auto number = evaluate(expand(statement.words[0]), place(statement.span)).number();
      return number ? truth(*number != 0) : Truth::Maybe;
    }
    case Kind::Pipeline: return walk_pipeline(statement.blocks[0]);
    case Kind::Chain: return walk_chain(statement.blocks[0]);
    case Kind::Group: return walk(statement.blocks[0]);
    case Kind::Subshell: {
      const State before = state_;
      const Truth status = walk(statement.blocks[0]);
      state_ = before;
      return status;
    }
    case Kind::Function:
      allowance_.spend(kCostOfVariable * state_.functions->size());
      state_.functions = std::make_shared<Functions>(*state_.functions);
      (*state_.functions)[std::string{written(statement.words[0].span)}] = {program_,
                                                                            statement.blocks[0].data()};
      return Truth::Yes;
    case Kind::If: walk_if(statement); break;
    case Kind::Case: walk_case(statement); break;
    case Kind::While:
    case Kind::For: walk_loop(statement); break;
  }
  output_ = Value::unknown({place(statement.span)});
  return Truth::Likely;
}

Truth Interpreter::walk_chain(const Block& members) {
  Truth status = Truth::Yes;
  for (const Statement& member : members) {
    const bool is_last = &member == &members.back();
    const auto step = [&] {
      return is_last ? walk(member) : under(&Circumstances::is_tested, [&] { return walk(member); });
    };
    const Truth runs = member.follows_or ? negation(status) : status;
    if (runs == Truth::No || state_.flow != Flow::Onward) continue;
    if (runs != Truth::Maybe) {
      status = step();
      continue;
    }
    const State before = state_;
    under(&Circumstances::is_conditional, step);
    settle({before, state_});
    status = Truth::Maybe;
    output_ = Value::unknown({place(member.span)});
  }
  return status;
}

Truth Interpreter::walk_pipeline(const Block& members) {
  const State before = state_;
  Truth status = Truth::Yes;
  for (const Statement& member : members) {
    if (&member != members.data()) input_ = output_;
    status = &member == &members.back() ? walk(member)
                                        : under(&Circumstances::is_piped, [&] { return walk(member); });
    state_ = before;
  }
  input_.reset();
  return status;
}

Truth Interpreter::walk_condition(const Block& block) {
  const Truth status = under(&Circumstances::is_tested, [&] { return walk(block); });
  return status == Truth::Likely ? Truth::Maybe : status;
}

// Walks a block that may not run, and leaves the state as it was.
void Interpreter::perhaps(const Block& block, std::vector<State>& outcomes) {
  State before = state_;
  under(&Circumstances::is_conditional, [&] { walk(block); });
  outcomes.push_back(std::exchange(state_, std::move(before)));
}

// Goes on from what the outcomes agree on. One that has exited has no say.
void Interpreter::settle(std::vector<State> outcomes) {
  state_ = outcomes.front();
  for (const State& other : outcomes) {
    if (other.flow == Flow::Exited) continue;
    if (state_.flow == Flow::Exited) state_ = other;
    if (state_.variables != other.variables &&
        allowance_.spend(kCostOfVariable * (state_.variables->size() + other.variables->size())))
      state_.variables = std::make_shared<Variables>(agreement(*state_.variables, *other.variables));
    if (other.functions->size() > state_.functions->size()) state_.functions = other.functions;
    if (state_.arguments && (!other.arguments || other.arguments->size() != state_.arguments->size()))
      state_.arguments.reset();
    state_.flow = std::min(state_.flow, other.flow);
  }
}

void Interpreter::walk_if(const Statement& statement) {
  const std::vector<Block>& blocks = statement.blocks;
  std::vector<State> outcomes;
  bool is_decided = false;
  for (std::size_t i = 0; i < blocks.size() && !is_decided; i += 2) {
    const bool is_else = i + 1 == blocks.size();
    const Truth holds = is_else ? Truth::Yes : walk_condition(blocks[i]);
    const Block& branch = blocks[is_else ? i : i + 1];
    is_decided = holds == Truth::Yes;
    if (is_decided && outcomes.empty()) return void(walk(branch));
    if (holds != Truth::No) perhaps(branch, outcomes);
  }
  if (!is_decided) outcomes.push_back(state_);
  settle(std::move(outcomes));
}

void Interpreter::walk_case(const Statement& statement) {
  const Value subject = expand(statement.words[0]);
  std::vector<State> outcomes;
  bool is_decided = false;
  for (std::size_t i = 0; i < statement.blocks.size() && !is_decided; ++i) {
    Truth holds = Truth::No;
    for (const Word& pattern : statement.patterns[i])
      holds = std::max(holds, matches(subject, expand(pattern)));
    is_decided = holds == Truth::Yes;
    if (is_decided && outcomes.empty()) return void(walk(statement.blocks[i]));
    if (holds != Truth::No) perhaps(statement.blocks[i], outcomes);
  }
  if (!is_decided) outcomes.push_back(state_);
  settle(std::move(outcomes));
}

void Interpreter::walk_loop(const Statement& statement) {
  const State before = state_;
  if (statement.kind == Statement::Kind::While) {
    under(&Circumstances::is_loop_condition, [&] { walk_condition(statement.blocks[0]); });
  } else {
    Values items;
    for (const Word& word : std::span{statement.words}.subspan(1)) expand_into(items, word);
    const Span span = place(statement.words[0].span);
    store(written(statement.words[0].span),
          Value::unknown({span, static_cast<Traits>(kPresent | (joined(items).traits() & kNodeName))}), span);
  }
  under(&Circumstances::in_loop, [&] { walk(statement.blocks.back()); });
  settle({before, state_});
}

Value Interpreter::capture(const Block& block, Span span) {
  const State before = state_;
  const auto input = std::exchange(input_, std::nullopt);
  output_ = Value::unknown({span});
  under(&Circumstances::is_captured, [&] { walk(block); });
  state_ = before;
  input_ = input;
  const Value printed = output_.slice(0, output_.text().find_last_not_of('\n') + 1);
  return contains(printed.text(), ' ') ? printed : printed.moved_to(span);
}

}  // namespace stoker::shell
