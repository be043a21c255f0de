#include "slurm/constraint.h"

#include "model/units.h"

namespace stoker {
namespace {

constexpr std::string_view kOperators = "&,|()[]*";
constexpr std::size_t kMaxFeatures = 1000;

// As in Slurm, & and | have equal rank and group from the left.
class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  Result<Constraint> parse() && {
    if (!rest_.empty()) constraint_.every_node = TRY(expression(0));
    if (!rest_.empty()) return fail("unexpected \"{}\"", rest_[0]);
    return std::move(constraint_);
  }

 private:
  bool take(char symbol) {
    if (!rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view take_word() {
    const std::string_view word = rest_.substr(0, rest_.find_first_of(kOperators));
    rest_.remove_prefix(word.size());
    return trim(word);
  }

  Result<FeatureTest> expression(int depth) {
    if (depth > kMaxNesting) return fail("brackets may nest at most {} deep", kMaxNesting);
    FeatureTest whole;
    whole.parts.push_back(TRY(counted_term(depth)));
    while (true) {
      const bool any_of = take('|');
      if (!any_of && !take('&') && !take(',')) return whole;
      if (any_of != whole.any_of && whole.parts.size() > 1) whole = FeatureTest{.parts = {std::move(whole)}};
      whole.any_of = any_of;
      whole.parts.push_back(TRY(counted_term(depth)));
    }
  }

  // Counts and square brackets speak of the set of nodes, so as a test of one node they always pass.
  Result<FeatureTest> counted_term(int depth) {
    FeatureTest test = TRY(term(depth));
    if (!take('*')) return test;
    const auto nodes = parse_number(take_word());
    if (nodes.value_or(0) < 1) return fail("* must be followed by a number of nodes");
    constraint_.counts.push_back({std::move(test), *nodes});
    return FeatureTest{};
  }

  Result<FeatureTest> term(int depth) {
    if (take('(')) {
      FeatureTest inner = TRY(expression(depth + 1));
      if (!take(')')) return fail("a ( is never closed");
      return inner;
    }
    if (take('[')) {
      FeatureTest inner = TRY(expression(depth + 1));
      if (!take(']')) return fail("a [ is never closed");
      if (!inner.any_of) return inner;
      if (!constraint_.alternatives.empty()) return fail("only one [a|b] may be given");
      constraint_.alternatives = std::move(inner.parts);
      return FeatureTest{};
    }
    const std::string_view name = take_word();
    if (name.empty()) return fail("a feature's name is missing");
    if (constraint_.features.size() == kMaxFeatures)
      return fail("at most {} features may be named", kMaxFeatures);
    return FeatureTest{constraint_.features.emplace_back(name)};
  }

  std::string_view rest_;
  Constraint constraint_;
};

}  // namespace

bool FeatureTest::passes(const Strings& features) const {
  if (!feature.empty()) return contains(features, feature);
  const auto part_passes = [&](const FeatureTest& part) { return part.passes(features); };
  return any_of ? std::ranges::any_of(parts, part_passes) : std::ranges::all_of(parts, part_passes);
}

Result<Constraint> parse_constraint(std::string_view text) { return Parser{text}.parse(); }

}  // namespace stoker
