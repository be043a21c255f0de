// Slurm's options, read one at a time, so that a bad one spoils nothing after it.
#pragma once

#include "check/shell/value.h"
#include "slurm/options.h"

namespace stoker::checking {

struct OptionFault {
  enum class Kind { Unknown, Ambiguous, Argument };  // Argument: it lacks one, or takes none

  Kind kind = Kind::Unknown;
  Error error;  // its advice names the nearest option, if any is near
};

struct WrittenOption {
  std::string name;  // as in the table; empty for one that is not there
  std::optional<shell::Value> value;
  shell::Value word;  // the first, with its hyphens
  Span span;
  std::optional<OptionFault> fault;

  Setting setting(Origin origin) const;
};

// Takes one word or two from the front, the first of which begins with a hyphen. Letters may be clustered.
std::vector<WrittenOption> take_options(Command command, std::span<const shell::Value>& words);

// The last with that name, or null.
const WrittenOption* find_option(std::span<const WrittenOption> options, std::string_view name);

}  // namespace stoker::checking
