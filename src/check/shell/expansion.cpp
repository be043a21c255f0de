// From words to values. File name patterns and braces stay as they are written.
#include "base/text.h"
#include "check/shell/arithmetic.h"
#include "check/shell/interpreter.h"

namespace stoker::shell {
namespace {

constexpr std::size_t kCostOfPart = 64;
constexpr std::size_t kCostOfPattern = 16 << 10;
constexpr std::string_view kFieldSeparators = " \t\n";

// A command line in a variable is pointed at where it is written, and a single word where it is used.
Value as_used(const Value& value, Span use) {
  return value.text().find_first_of(kFieldSeparators) == std::string::npos ? value.moved_to(use) : value;
}

class Fields {
 public:
  explicit Fields(Values& done) : done_(done) {}

  void add(Value value) {
    open_ += std::move(value);
    is_open_ = true;
  }
  void add_split(const Value& value) {
    const std::string& text = value.text();
    for (std::size_t at = 0; at < text.size(); ++at) {
      const std::size_t end = std::min(text.find_first_of(kFieldSeparators, at), text.size());
      if (end > at) add(value.slice(at, end));
      if (end < text.size()) finish();
      at = end;
    }
  }
  void finish() {
    if (std::exchange(is_open_, false)) done_.push_back(std::exchange(open_, {}));
  }

 private:
  Values& done_;
  Value open_;
  bool is_open_ = false;
};

}  // namespace

std::string_view Interpreter::written(Span span) const {
  return std::string_view{program_->source.text()}.substr(span.begin, span.end - span.begin);
}

void Interpreter::expand_into(Values& fields, const Word& word) {
  Fields found{fields};
  for (const Part& part : word.parts) {
    Values items = expand(part);
    for (Value& item : items) {
      if (&item != items.data()) found.finish();
      allowance_.spend(kCostOfPart * item.text().size() / 8);
      part.is_quoted || part.kind == Part::Kind::Text ? found.add(std::move(item)) : found.add_split(item);
    }
  }
  found.finish();
}

Value Interpreter::expand(const Word& word) {
  Value value;
  for (const Part& part : word.parts) value += joined(expand(part));
  return value;
}

Values Interpreter::expand(const Part& part) {
  const Span span = place(part.span);
  if (!allowance_.spend(kCostOfPart)) return {Value::unknown({span})};
  Values items;
  switch (part.kind) {
    case Part::Kind::Text: items.push_back(program_->source.slice(part.span.begin, part.span.end)); break;
    case Part::Kind::Parameter: items = expand_parameter(part); break;
    case Part::Kind::Output: items = {capture(part.block, span)}; break;
    case Part::Kind::Arithmetic: items = {evaluate(expand(part.operands[0]), span)}; break;
    case Part::Kind::Opaque:
      items = {Value::unknown({span, static_cast<Traits>(capture(part.block, span).traits() & kNodeName)})};
  }
  for (const Value& item : items) allowance_.spend(kCostOfPart + item.weight());
  return items;
}

// Absent when it is certainly not set.
std::optional<Values> Interpreter::look_up(std::string_view name, Span span) {
  const std::optional<Values>& arguments = state_.arguments;
  if (name == "0" || name == "BASH_SOURCE") return Values{name_};
  if (arguments && (name == "@" || name == "*")) return arguments;
  if (arguments && name == "#") return Values{{std::to_string(arguments->size()), {span}}};
  if (const auto position = parse_number<std::size_t>(name); arguments && position > 0U)
    return *position <= arguments->size() ? std::optional{Values{(*arguments)[*position - 1]}} : std::nullopt;
  if (const Variable* variable = find(name))
    return variable->is_unset ? std::nullopt : std::optional{variable->items};
  return Values{observer_.inherited(name, span)};
}

Values Interpreter::select(Values items, const Part& part) {
  if (part.name == "@" || part.name == "*") return part.name == "@" ? items : Values{joined(items)};
  if (part.subscript.empty()) return {items.empty() ? Value{} : std::move(items.front())};
  const std::string_view subscript = written(part.subscript[0].span);
  if (subscript == "@") return items;
  if (subscript == "*") return {joined(items)};
  const auto index = evaluate(expand(part.subscript[0]), place(part.span));
  // What is unknown may be any number of items.
  const auto certain = std::ranges::find_if_not(items, &Value::is_known) - items.begin();
  if (index.number() >= 0 && index.number() < certain && !index.has(kBatchRank))
    return {items[*index.number()]};
  const Traits traits =
      (joined(items).traits() & (kNodeName | kScriptPath)) | (index.traits() & (kTaskRank | kPerTask));
  return {Value::unknown({place(part.span), traits})};
}

Values Interpreter::expand_parameter(const Part& part) {
  const Span span = place(part.span);
  const std::string& operation = part.operation;
  const std::optional<Values> found = look_up(part.name, span);
  Values items = select(found.value_or(Values{}), part);
  const bool is_list =
      part.name == "@" || (!part.subscript.empty() && written(part.subscript[0].span) == "@");
  if (!is_list) items[0] = as_used(items[0], span);
  if (operation.empty()) return items;

  const Value value = joined(items);
  if (operation == "length") {
    const std::size_t length = is_list ? items.size() : value.text().size();
    return {value.is_known() ? Value{std::to_string(length), {span}} : Value::unknown({span, kPresent})};
  }
  if (operation.ends_with('?')) return value.has(kUnset) ? Values{Value::unknown({span, kPresent})} : items;
  if (!contains(std::string_view{"-=+"}, operation.back())) return {edit(value, part)};

  const Truth is_missing = !found                                    ? Truth::Yes
                           : operation[0] != ':' && value.is_known() ? Truth::No
                                                                     : is_empty(value);
  if (is_missing == Truth::Maybe) {
    items = {Value::unknown({span})};
  } else if ((is_missing == Truth::Yes) != operation.ends_with('+')) {
    items = {as_used(expand(part.operands[0]), span)};
  } else if (operation.ends_with('+')) {
    items = {Value{}};
  }
  if (operation.ends_with('=')) store(part.name, joined(items), span);
  return items;
}

Value Interpreter::edit(const Value& value, const Part& part) {
  const Span span = place(part.span);
  if (value.has(kScriptPath) && part.operation == "%")
    return Value::unknown({span, kScriptFolder | kPresent});
  if (contains(std::string_view{"#%/"}, part.operation[0]) && allowance_.spend(kCostOfPattern)) {
    const Value pattern = expand(part.operands.front());
    const Value replacement = part.operands.size() > 1 ? expand(part.operands.back()) : Value{};
    if (auto result = edited(value, part.operation, pattern, replacement)) {
      // The notation has been dealt with.
      return value.has(kSlurmCount | kMayBeTyped) && result->number() ? Value{result->text(), {span}}
                                                                      : *std::move(result);
    }
  }
  return Value::unknown(
      {span, static_cast<Traits>(value.traits() & (kNodeName | kHostName | kPerTask | kJobId))});
}

Value Interpreter::evaluate(const Value& expression, Span span) {
  observer_.counted(expression, circumstances_);
  Calculation calculation = calculate(expression, span, [&](const Value& name) {
    const Values items = look_up(name.text(), name.span()).value_or(Values{});
    Value value = items.empty() ? Value{"0", {name.span()}} : items.front().moved_to(name.span());
    allowance_.spend(kCostOfPart * items.size() + value.weight());
    observer_.counted(value, circumstances_);
    return value;
  });
  for (const std::string& name : calculation.changed) store(name, Value::unknown({span, kPresent}), span);
  return std::move(calculation.result);
}

}  // namespace stoker::shell
