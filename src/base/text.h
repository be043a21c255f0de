#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace stoker {

using Strings = std::vector<std::string>;

inline constexpr std::string_view kBlanks = " \t\r\n\v\f";
inline constexpr std::string_view kDigits = "0123456789";
inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
inline constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

std::string_view trim(std::string_view text);
// Without a pair of single or double quotes round the whole.
std::string_view unquoted(std::string_view text);
std::string lower(std::string_view text);
std::string upper(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);
// Whether it is letters, digits and that punctuation, and not empty.
bool is_made_of(std::string_view text, std::string_view punctuation);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

// Every piece between separators, the empty ones too.
std::vector<std::string_view> split(std::string_view text, char separator);
// The pieces between any of the separators, without the empty ones.
Strings words(std::string_view text, std::string_view separators = kBlanks);

struct Cut {
  std::string_view before;
  std::optional<std::string_view> after;  // absent when the separator is
};
Cut cut(std::string_view text, char separator);

template <class Range>
std::string join(const Range& items, std::string_view separator) {
  std::string joined;
  bool first = true;
  for (const auto& item : items) {
    if (!std::exchange(first, false)) joined += separator;
    joined += fmt::format("{}", item);
  }
  return joined;
}

template <class Range, class T, class Projection = std::identity>
bool contains(const Range& items, const T& item, Projection projection = {}) {
  return std::any_of(std::begin(items), std::end(items),
                     [&](const auto& one) { return std::invoke(projection, one) == item; });
}

// The whole text as a decimal number that fits T.
template <class T = int>
std::optional<T> parse_number(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// "1 GPU", "2 GPUs".
std::string counted(std::int64_t count, std::string_view noun);

// The candidate that `word` is most likely a slip for, if any is close.
std::optional<std::string> nearest(std::string_view word, std::span<const std::string> candidates);

// Other people's text, made safe for one line of a terminal: control characters and broken UTF-8
// become visible escapes.
std::string printable(std::string_view text);

// The same for a log that comes in pieces: lines, tabs and colours stay. Takes from `pending` all but a
// character or a colour code that is not complete yet.
std::string printable_log(std::string& pending);

// The word as a POSIX shell must be given it.
std::string shell_quote(std::string_view word);

}  // namespace stoker
