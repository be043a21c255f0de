#include "check/shell/arithmetic.h"

#include <array>

#include "base/text.h"
#include "check/shell/syntax.h"
#include "model/units.h"

namespace stoker::shell {
namespace {

using Number = std::optional<Range>;

struct Operator {
  std::string_view sign;
  int precedence;
};
// Of two that begin alike, the longer first.
constexpr auto kOperators = std::to_array<Operator>({{"||", 1},
                                                     {"&&", 2},
                                                     {"==", 3},
                                                     {"!=", 3},
                                                     {"<=", 4},
                                                     {">=", 4},
                                                     {"<", 4},
                                                     {">", 4},
                                                     {"+", 5},
                                                     {"-", 5},
                                                     {"*", 6},
                                                     {"/", 6},
                                                     {"%", 6}});
// So that no product overflows.
constexpr std::int64_t kLargest = std::numeric_limits<std::int32_t>::max();
constexpr std::string_view kTokenEnds = " \t\n+-*/%<>=!&|()?:,^~[]#;";

Number within_bounds(Number number) {
  return number && number->low >= -kLargest && number->high <= kLargest ? number : std::nullopt;
}

Number exactly(std::int64_t value) { return Range{value, value}; }

Number combine_exact(std::string_view sign, std::int64_t a, std::int64_t b) {
  if (sign == "/" || sign == "%") return b == 0 ? std::nullopt : exactly(sign == "/" ? a / b : a % b);
  if (sign == "*") return exactly(a * b);
  const bool holds = sign == "||"   ? a != 0 || b != 0
                     : sign == "&&" ? a != 0 && b != 0
                     : sign == "!=" ? a != b
                     : a == b       ? sign.ends_with('=')
                                    : sign.starts_with(a < b ? '<' : '>');
  return exactly(holds ? 1 : 0);
}

Number combine(std::string_view sign, Number a, Number b) {
  if (a && b && sign == "+") return Range{a->low + b->low, a->high + b->high};
  if (a && b && sign == "-") return Range{a->low - b->high, a->high - b->low};
  if (a && b && a->low == a->high && b->low == b->high) return combine_exact(sign, a->low, b->low);
  if (!b || b->low <= 0 || (a && a->low < 0)) return std::nullopt;
  if (sign == "%") return Range{0, std::min(a ? a->high : kLargest, b->high - 1)};
  if (a && sign == "*") return Range{a->low * b->low, a->high * b->high};
  if (a && sign == "/") return Range{a->low / b->high, a->high / b->low};
  return std::nullopt;
}

class Calculator {
 public:
  Calculator(const Value& expression, const NumberLookup& look_up)
      : expression_(expression), rest_(expression.text()), look_up_(look_up), traits_(expression.traits()) {}

  Value result(Span span) {
    Number number = binary(0, 0);
    if (is_lost_ || !trim(rest_).empty()) number.reset();
    constexpr Traits kLasting = kBatchRank | kTaskRank | kPerTask | kJobId;
    const Source source{span, static_cast<Traits>((traits_ & kLasting) | kPresent), rank_variable_, number};
    return number && number->low == number->high ? Value{std::to_string(number->low), source}
                                                 : Value::unknown(source);
  }

 private:
  bool take(std::string_view sign) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(sign)) return false;
    rest_.remove_prefix(sign.size());
    return true;
  }

  Number binary(int weakest, int depth) {
    Number left = operand(depth + 1);
    while (!is_lost_) {
      const auto* next = std::ranges::find_if(
          kOperators, [&](const Operator& known) { return trim(rest_).starts_with(known.sign); });
      if (next == kOperators.end() || next->precedence <= weakest) break;
      take(next->sign);
      left = within_bounds(combine(next->sign, left, binary(next->precedence, depth)));
    }
    return left;
  }

  Number operand(int depth) {
    is_lost_ = is_lost_ || depth > kMaxNesting;
    if (is_lost_) return std::nullopt;
    if (take("-")) return combine("-", exactly(0), operand(depth + 1));
    if (take("!")) return combine("==", exactly(0), operand(depth + 1));
    if (take("(")) {
      const Number inner = binary(0, depth);
      is_lost_ = is_lost_ || !take(")");
      return inner;
    }
    const std::size_t begin = rest_.data() - expression_.text().data();
    Value token = expression_.slice(begin, begin + std::min(rest_.find_first_of(kTokenEnds), rest_.size()));
    rest_.remove_prefix(token.text().size());
    is_lost_ = token.text().empty();
    if (is_name(token.text())) token = look_up_(token);
    traits_ |= token.traits();
    if (token.has(kBatchRank)) rank_variable_ = token.source_of(kBatchRank).variable;
    const bool is_octal = token.text().size() > 1 && token.text().starts_with('0');
    return is_octal ? std::nullopt : within_bounds(token.range());
  }

  const Value& expression_;
  std::string_view rest_;
  const NumberLookup& look_up_;
  Traits traits_;
  std::string_view rank_variable_;
  bool is_lost_ = false;
};

// Every name that stands next to ++ or --, or before an assignment's sign.
Strings changed_by(std::string_view text) {
  Strings names;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t end = std::min(text.find_first_of(kTokenEnds, at), text.size());
    const std::string_view name = text.substr(at, end - at);
    if (is_name(name)) {
      const std::string_view before = text.substr(0, at);
      const std::string_view after = trim(text.substr(end));
      const bool is_stepped = before.ends_with("++") || before.ends_with("--") || after.starts_with("++") ||
                              after.starts_with("--");
      const bool is_assigned = after.size() > 1 && (after[0] == '=') != (after[1] == '=') &&
                               contains(std::string_view{"=+-*/%"}, after[0]);
      if (is_stepped || is_assigned) names.emplace_back(name);
    }
    at = end;
  }
  return names;
}

}  // namespace

Calculation calculate(const Value& expression, Span span, const NumberLookup& look_up) {
  Strings changed = changed_by(expression.text());
  if (changed.empty()) return {Calculator{expression, look_up}.result(span)};
  // What it reads is still of interest.
  Calculator{expression.slice(expression.text().find('=') + 1), look_up}.result(span);
  return {Value::unknown({span, kPresent}), std::move(changed)};
}

}  // namespace stoker::shell
