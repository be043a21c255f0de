// The programs that pack, unpack and fetch images.
#pragma once

#include "base/result.h"
#include "base/text.h"

namespace stoker::container {

// Of an error after a signal to stop.
inline constexpr int kExitStopped = 130;

struct Chore {
  std::string doing;        // "unpacking a.sqsh"
  std::string destination;  // the folder that it fills
  Strings argv;
};

// Shows progress on standard error when it takes a while. Returns what the program printed.
Result<std::string> run_helper(const Chore& chore);

// For an error of ours, or a program's last words.
bool tells_of_full_disk(std::string_view text);

}  // namespace stoker::container
