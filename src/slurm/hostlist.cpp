#include "slurm/hostlist.h"

#include "model/units.h"

namespace stoker {
namespace {

constexpr std::size_t kMaxNumberDigits = 18;
constexpr std::size_t kMaxNameLength = 255;

Failure too_many() { return fail("a host list may hold at most {} names", kMaxHostNames); }

// A name taken apart at its trailing number.
struct Numbered {
  std::string_view prefix;
  std::string_view digits;
  std::uint64_t number = 0;
};

Numbered take_apart(std::string_view name) {
  const std::size_t start = name.find_last_not_of(kDigits) + 1;
  if (start == name.size() || name.size() - start > kMaxNumberDigits) return {name};
  return {name.substr(0, start), name.substr(start), *parse_number<std::uint64_t>(name.substr(start))};
}

// The inside of one pair of brackets, of at most `room` numbers.
Result<Strings> expand_ranges(std::string_view ranges, std::size_t room) {
  Strings numbers;
  for (const std::string_view range : split(ranges, ',')) {
    const auto [from, to] = cut(range, '-');
    const auto first = parse_number<std::uint64_t>(from);
    const auto last = parse_number<std::uint64_t>(to.value_or(from));
    if (!first || !last || *first > *last || from.size() > kMaxNumberDigits) {
      return fail("\"{}\" is not a range of numbers", range);
    }
    if (*last - *first >= room - numbers.size()) return too_many();
    for (std::uint64_t i = 0; i <= *last - *first; ++i)
      numbers.push_back(fmt::format("{:0{}}", *first + i, from.size()));
  }
  return numbers;
}

Result<> expand_one(std::string_view pattern, Strings& names) {
  if (names.size() == kMaxHostNames) return too_many();
  Strings stems{""};
  while (!pattern.empty()) {
    const auto [literal, bracketed] = cut(pattern, '[');
    if (contains(literal, ']')) return fail("a ] has no [ before it");
    Strings numbers{""};
    pattern = {};
    if (bracketed) {
      const auto [ranges, rest] = cut(*bracketed, ']');
      if (!rest) return fail("a [ is never closed");
      numbers = TRY(expand_ranges(ranges, (kMaxHostNames - names.size()) / stems.size()));
      pattern = *rest;
    }
    if (stems.back().size() + literal.size() > kMaxNameLength) {
      return fail("a name may have at most {} characters", kMaxNameLength);
    }
    Strings longer;
    for (const std::string& stem : stems) {
      for (const std::string& number : numbers)
        longer.push_back(std::string{stem}.append(literal).append(number));
    }
    stems = std::move(longer);
  }
  std::ranges::move(stems, std::back_inserter(names));
  return {};
}

}  // namespace

Result<Strings> expand_hostlist(std::string_view text) {
  Strings names;
  std::size_t start = 0;
  bool in_brackets = false;
  for (std::size_t i = 0; i <= text.size(); ++i) {
    if (i < text.size() && (text[i] == '[' || text[i] == ']')) in_brackets = text[i] == '[';
    if (i < text.size() && (in_brackets || (text[i] != ',' && !contains(kBlanks, text[i])))) continue;
    const std::string_view pattern = text.substr(start, i - start);
    start = i + 1;
    if (pattern.empty()) continue;
    if (auto expanded = expand_one(pattern, names); !expanded) {
      return Failure{expanded.error()}.within(fmt::format("Invalid hostlist: {:.80}", pattern));
    }
  }
  return names;
}

std::string fold_hostlist(std::span<const std::string> names) {
  Strings groups;
  for (std::size_t i = 0; i < names.size();) {
    const std::size_t group_start = i;
    const Numbered head = take_apart(names[i]);
    const auto in_group = [&](std::size_t at) {
      if (at == names.size()) return false;
      const Numbered name = take_apart(names[at]);
      return !head.digits.empty() && !name.digits.empty() && name.prefix == head.prefix;
    };
    Strings ranges;
    do {
      const Numbered first = take_apart(names[i]);
      Numbered last = first;
      while (in_group(++i) &&
             take_apart(names[i]).digits == fmt::format("{:0{}}", last.number + 1, first.digits.size())) {
        last = take_apart(names[i]);
      }
      ranges.push_back(last.number == first.number ? std::string{first.digits}
                                                   : fmt::format("{}-{}", first.digits, last.digits));
    } while (in_group(i));
    groups.push_back(i - group_start == 1 ? names[group_start]
                                          : fmt::format("{}[{}]", head.prefix, join(ranges, ",")));
  }
  return join(groups, ",");
}

std::string fold_numbers(std::span<const int> numbers) {
  Strings ranges;
  for (std::size_t first = 0; first < numbers.size();) {
    std::size_t last = first;
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(numbers[first])
                                   : fmt::format("{}-{}", numbers[first], numbers[last]));
    first = last + 1;
  }
  return join(ranges, ",");
}

bool natural_less(std::string_view a, std::string_view b) {
  const Numbered left = take_apart(a);
  const Numbered right = take_apart(b);
  return std::tie(left.prefix, left.number, left.digits) < std::tie(right.prefix, right.number, right.digits);
}

}  // namespace stoker
