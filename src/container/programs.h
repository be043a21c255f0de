// Running programs, for a process that is in its container already.
#pragma once

#include "base/environment.h"
#include "base/result.h"

namespace stoker::container {

// Returns only why it could not.
Failure become(const Strings& command, const Environment& environment);

// What an entrypoint did to its surroundings.
struct EntrypointReport {
  // The folder, and then the variables that it changed, with a NUL between them. Empty if none ran.
  std::string text;

  std::optional<std::string> folder() const;
  void apply_to(Environment& environment) const;
};

Result<EntrypointReport> run_entrypoint(const Environment& environment, bool shows_output);

}  // namespace stoker::container
