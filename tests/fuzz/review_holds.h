#pragma once

#include "check/render.h"

namespace stoker {

inline void require_sound_review(const Subject& subject) {
  const Review review = check(subject);
  std::string shown = review.outline ? outline_as_text(*review.outline) : "";
  for (const Finding& finding : review.findings) {
    if (finding.line < 1 || finding.column < 1 || finding.message.empty()) std::abort();
    shown += finding_as_text(finding, false);
  }
  if (std::ranges::any_of(shown, [](unsigned char byte) { return byte < ' ' && byte != '\n'; })) std::abort();
}

}  // namespace stoker
