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

struct NumberRange {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  std::size_t width = 0;
};

// Text, and the brackets after it if there are any.
struct NamePart {
  std::string_view literal;
  std::vector<NumberRange> ranges;
  std::size_t count = 1;
};

// The inside of one pair of brackets, of at most `room` numbers.
Result<> read_ranges(std::string_view ranges, std::size_t room, NamePart& part) {
  part.count = 0;
  for (Cut next{{}, ranges}; next.after;) {
    next = cut(*next.after, ',');
    const auto [from, to] = cut(next.before, '-');
    const auto first = parse_number<std::uint64_t>(from);
    const auto last = parse_number<std::uint64_t>(to.value_or(from));
    if (!first || !last || *first > *last || from.size() > kMaxNumberDigits) {
      return fail("\"{}\" is not a range of numbers", next.before);
    }
    if (*last - *first >= room - part.count) return too_many();
    part.count += part.ranges.emplace_back(NumberRange{*first, *last - *first + 1, from.size()}).count;
  }
  return {};
}

// Returns how many names the pattern stands for, which is at most `room`.
Result<std::size_t> read_name_parts(std::string_view pattern, std::size_t room,
                                    std::vector<NamePart>& parts) {
  if (room == 0) return too_many();
  std::size_t count = 1;
  std::size_t length = 0;  // of the last name
  while (!pattern.empty()) {
    const auto [literal, bracketed] = cut(pattern, '[');
    if (contains(literal, ']')) return fail("a ] has no [ before it");
    NamePart& part = parts.emplace_back(NamePart{literal});
    pattern = {};
    if (bracketed) {
      const auto [ranges, rest] = cut(*bracketed, ']');
      if (!rest) return fail("a [ is never closed");
      TRY(read_ranges(ranges, room / count, part));
      pattern = *rest;
    }
    length += literal.size();
    if (length > kMaxNameLength) return fail("a name may have at most {} characters", kMaxNameLength);
    count *= part.count;
    if (!bracketed) continue;
    const NumberRange& range = part.ranges.back();
    length += std::max(range.width, std::to_string(range.first + range.count - 1).size());
  }
  return count;
}

void expand_parts(const std::string& stem, std::span<const NamePart> parts, Strings& names) {
  if (parts.empty()) return names.push_back(stem);
  const NamePart& part = parts.front();
  if (part.ranges.empty()) return names.push_back(std::string{stem}.append(part.literal));
  for (const auto& [first, count, width] : part.ranges) {
    for (std::uint64_t i = 0; i < count; ++i)
      expand_parts(fmt::format("{}{}{:0{}}", stem, part.literal, first + i, width), parts.subspan(1), names);
  }
}

// Counts the names, and adds them to `names` unless that is null.
Result<std::size_t> walk_hostlist(std::string_view text, Strings* names) {
  std::vector<NamePart> parts;
  std::size_t total = 0;
  std::size_t start = 0;
  bool in_brackets = false;
  for (std::size_t i = 0; i <= text.size(); ++i) {
    if (i < text.size() && (text[i] == '[' || text[i] == ']')) in_brackets = text[i] == '[';
    if (i < text.size() && (in_brackets || (text[i] != ',' && !contains(kBlanks, text[i])))) continue;
    const std::string_view pattern = text.substr(start, i - start);
    start = i + 1;
    if (pattern.empty()) continue;
    parts.clear();
    const auto count = read_name_parts(pattern, kMaxHostNames - total, parts);
    if (!count) return Failure{count.error()}.within(fmt::format("Invalid hostlist: {:.80}", pattern));
    total += *count;
    if (names != nullptr) expand_parts({}, parts, *names);
  }
  return total;
}

}  // namespace

Result<std::size_t> count_hostlist(std::string_view text) { return walk_hostlist(text, nullptr); }

Result<Strings> expand_hostlist(std::string_view text) {
  Strings names;
  names.reserve(TRY(count_hostlist(text)));
  TRY(walk_hostlist(text, &names));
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
