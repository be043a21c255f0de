// Repairs are few and small, so after a difference the nearest pair of equal lines is taken for the way back.
#include "check/render.h"

namespace stoker {
namespace {

constexpr std::size_t kContextLines = 3;
constexpr std::size_t kFurthestMatch = 100;

using Lines = std::vector<std::string_view>;

struct Row {
  char sign = ' ';
  std::string_view line;
};

Lines lines_with_ends(std::string_view text) {
  Lines lines;
  for (; !text.empty(); text.remove_prefix(lines.back().size()))
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
  return lines;
}

// How many lines of each to pass over.
std::pair<std::size_t, std::size_t> way_back(std::span<const std::string_view> a,
                                             std::span<const std::string_view> b) {
  for (std::size_t distance = 0; distance <= kFurthestMatch; ++distance) {
    for (std::size_t i = 0; i <= distance && i < a.size(); ++i) {
      if (distance - i < b.size() && a[i] == b[distance - i]) return {i, distance - i};
    }
  }
  return {std::min(a.size(), kFurthestMatch), std::min(b.size(), kFurthestMatch)};
}

std::vector<Row> compare(std::span<const std::string_view> a, std::span<const std::string_view> b) {
  std::vector<Row> rows;
  while (!a.empty() || !b.empty()) {
    const auto [removed, added] = way_back(a, b);
    for (const std::string_view line : a.first(removed)) rows.push_back({'-', line});
    for (const std::string_view line : b.first(added)) rows.push_back({'+', line});
    const std::size_t kept = removed + added == 0 ? 1 : 0;
    if (kept > 0) rows.push_back({' ', a[0]});
    a = a.subspan(removed + kept);
    b = b.subspan(added + kept);
  }
  return rows;
}

}  // namespace

std::string unified_diff(std::string_view name, std::string_view before, std::string_view after) {
  if (before == after) return "";
  const std::vector<Row> rows = compare(lines_with_ends(before), lines_with_ends(after));
  const auto is_shown = [&](std::size_t row) {
    const auto near = std::span{rows}.subspan(row - std::min(row, kContextLines));
    return std::ranges::any_of(
        near.first(std::min(near.size(), std::min(row, kContextLines) + kContextLines + 1)),
        [](const Row& one) { return one.sign != ' '; });
  };
  std::string text = fmt::format("--- {0}\n+++ {0}\n", name);
  std::size_t old_line = 1;
  std::size_t new_line = 1;
  for (std::size_t row = 0; row < rows.size(); ++row, ++old_line, ++new_line) {
    const std::size_t old_first = old_line;
    const std::size_t new_first = new_line;
    std::string hunk;
    for (; row < rows.size() && is_shown(row); ++row) {
      const auto& [sign, line] = rows[row];
      hunk +=
          fmt::format("{}{}{}", sign, line, line.ends_with('\n') ? "" : "\n\\ No newline at end of file\n");
      old_line += sign != '+' ? 1 : 0;
      new_line += sign != '-' ? 1 : 0;
    }
    if (!hunk.empty())
      text += fmt::format("@@ -{},{} +{},{} @@\n{}", old_first, old_line - old_first, new_first,
                          new_line - new_first, hunk);
  }
  return text;
}

}  // namespace stoker
