// Reviews for people and for programs.
#pragma once

#include "check/check.h"

namespace stoker {

// As a compiler would: the place, the line with a caret under it, and the fix.
std::string finding_as_text(const Finding& finding, bool colour);
// "2 nodes, 8 tasks, 8 a100 GPUs, ..."
std::string outline_as_text(const Outline& outline);
// "1 error, 2 warnings", or "no findings".
std::string tally_as_text(const Review& review);

struct NamedReview {
  std::string file;
  Review review;
};
std::string reviews_as_json(std::span<const NamedReview> reviews);

// As `diff -u`, for `patch -p0`. Empty when they are equal.
std::string unified_diff(std::string_view name, std::string_view before, std::string_view after);

}  // namespace stoker
