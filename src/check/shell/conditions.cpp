#include "check/shell/conditions.h"

#include <fnmatch.h>

#include <array>

#include "base/text.h"

namespace stoker::shell {
namespace {

// Patterns are tried at every length, and each * multiplies the tries.
constexpr std::size_t kLongestSubject = 256;
constexpr int kMostStars = 3;
constexpr std::size_t kMostWords = 64;

bool is_tractable(const Value& subject, const Value& pattern) {
  return pattern.is_known() && subject.text().size() <= kLongestSubject &&
         pattern.text().size() <= kLongestSubject && std::ranges::count(pattern.text(), '*') <= kMostStars;
}

bool glob(const std::string& pattern, const std::string& text) {
  return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

Truth compare_numbers(const Value& left, std::string_view sign, const Value& right) {
  const auto a = left.number();
  const auto b = right.number();
  if (!a || !b) return Truth::Maybe;
  if (sign == "-ne") return truth(a != b);
  return truth(a == b ? sign == "-eq" || sign.ends_with('e') : sign.starts_with(a < b ? "-l" : "-g"));
}

Truth decide_simple(std::span<const Value> words) {
  if (words.size() == 1) return negation(is_empty(words[0]));
  if (words.size() == 2 && words[0] == "-n") return negation(is_empty(words[1]));
  if (words.size() == 2 && words[0] == "-z") return is_empty(words[1]);
  if (words.size() != 3) return Truth::Maybe;
  const std::string& sign = words[1].text();
  if (sign == "=" || sign == "==") return matches(words[0], words[2]);
  if (sign == "!=") return negation(matches(words[0], words[2]));
  return compares_numbers(sign) ? compare_numbers(words[0], sign, words[2]) : Truth::Maybe;
}

}  // namespace

bool compares_numbers(std::string_view sign) {
  return contains(std::to_array<std::string_view>({"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}), sign);
}

Truth decide(std::span<const Value> words) {
  if (words.size() > kMostWords || contains(words, "(", &Value::text)) return Truth::Maybe;
  for (const bool is_or : {true, false}) {
    const auto joint = std::ranges::find_if(words, [&](const Value& word) {
      return is_or ? word == "||" || word == "-o" : word == "&&" || word == "-a";
    });
    if (joint == words.end() || joint == words.begin()) continue;
    const Truth left = decide({words.begin(), joint});
    const Truth right = decide({joint + 1, words.end()});
    return is_or ? std::max(left, right) : std::min(left, right);
  }
  return !words.empty() && words[0] == "!" ? negation(decide(words.subspan(1))) : decide_simple(words);
}

Truth is_empty(const Value& value) {
  if (value.text().find_first_not_of(kUnknown) != std::string::npos || value.has(kPresent)) return Truth::No;
  return value.text().empty() || value.has(kUnset | kNotExported) ? Truth::Yes : Truth::Maybe;
}

Truth matches(const Value& subject, const Value& pattern) {
  if (pattern == "*") return Truth::Yes;
  if (pattern.text().empty()) return is_empty(subject);
  if (!subject.is_known() || !is_tractable(subject, pattern) || contains(pattern.text(), '('))
    return Truth::Maybe;
  return truth(glob(pattern.text(), subject.text()));
}

std::optional<Value> edited(const Value& value, std::string_view operation, const Value& pattern,
                            const Value& replacement) {
  const std::string& text = value.text();
  if (!value.is_known() || !is_tractable(value, pattern)) return std::nullopt;
  if (operation.starts_with('/')) {
    if (pattern.text().empty() || pattern.text().find_first_of("*?[#%\\") != std::string::npos)
      return std::nullopt;
    Value result;
    std::size_t done = 0;
    for (std::size_t at = text.find(pattern.text()); at != std::string::npos;
         at = text.find(pattern.text(), done)) {
      result += value.slice(done, at);
      result += replacement;
      done = at + pattern.text().size();
      if (operation == "/") break;
    }
    return result += value.slice(done);
  }
  for (std::size_t tried = 0; tried <= text.size(); ++tried) {
    const std::size_t length = operation.size() == 2 ? text.size() - tried : tried;
    const std::size_t rest = text.size() - length;
    if (operation[0] == '#' && glob(pattern.text(), text.substr(0, length))) return value.slice(length);
    if (operation[0] == '%' && glob(pattern.text(), text.substr(rest))) return value.slice(0, rest);
  }
  return value;
}

}  // namespace stoker::shell
