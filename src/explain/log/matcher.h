// Which signature a line has.
#pragma once

#include "explain/log/phrase_search.h"
#include "explain/log/signatures.h"

namespace stoker::explain {

struct Match {
  const Signature* signature = nullptr;
  std::size_t at = 0;
  bool clears = false;      // it is one of the signature's `cleared_by`
  bool is_warning = false;  // of something that the program has caught
};

// Nothing for noise. The text ends in a line feed.
std::optional<Match> match_line(std::string_view text);

// Every line that has a signature holds one of these.
const PhraseSearch& telling_phrases();

}  // namespace stoker::explain
