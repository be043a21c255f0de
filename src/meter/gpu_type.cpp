#include "meter/gpu_type.h"

#include <array>

#include "base/text.h"

namespace stoker {
namespace {

constexpr auto kBrands = std::to_array<std::string_view>(
    {"nvidia", "amd", "tesla", "geforce", "quadro", "grid", "instinct", "radeon", "tm", "r"});
// The words that a bare number needs before and after it to name one product.
constexpr auto kSeries = std::to_array<std::string_view>({"rtx", "gtx", "gt", "rx", "pro"});
constexpr auto kGrades = std::to_array<std::string_view>({"ti", "super", "ada", "xt", "xtx", "gre"});

}  // namespace

std::string gpu_type_of(std::string_view model) {
  Strings parts = words(lower(model), " \t-_/()[],:");
  std::erase_if(parts, [](const std::string& part) { return contains(kBrands, part); });
  const auto number = std::ranges::find_if(
      parts, [](auto& part) { return part.find_first_of(kDigits) != std::string::npos; });
  if (number == parts.end()) return join(parts, "");
  if (!contains(kDigits, number->front())) return *number;
  auto first = number;
  while (first != parts.begin() && contains(kSeries, *(first - 1))) --first;
  auto end = number + 1;
  while (end != parts.end() && contains(kGrades, *end)) ++end;
  return join(std::span{first, end}, "");
}

}  // namespace stoker
