// A fuzz target for each parser. None of them opens a connection or starts a process.
#pragma once

#include <source_location>

#include "base/clock.h"
#include "base/text.h"

namespace stoker::fuzz {

struct Target {
  std::string_view name;
  // Reads any bytes, and does with the result what stoker would. Returns whether they were understood.
  bool (*read)(const std::string& bytes);
  Strings seeds;  // each of them is understood
};
using Targets = std::vector<Target>;

Targets binary_targets();   // the socket, the ledger, journals and recordings
Targets command_targets();  // what a user types
Targets file_targets();     // scripts, configurations and tables
Targets peer_targets();     // what other programs say
Targets all_targets();

inline constexpr Time kNow{Seconds{1'800'000'000}};

// Throws, which is a crash to libFuzzer and a failure to GoogleTest.
void require(bool holds, std::source_location place = std::source_location::current());
bool is_safe_to_show(std::string_view text);

// The contents of the files that a pattern names, from tests/.
Strings files_like(std::string_view pattern);

// For a target with several inputs: `count` of them, split at form feeds.
Strings parts_of(std::string_view bytes, std::size_t count);

template <class Feed>
void in_pieces(std::string_view bytes, std::size_t piece, Feed feed) {
  for (std::size_t at = 0; at < bytes.size(); at += piece) feed(bytes.substr(at, piece));
}
inline std::size_t odd_piece(std::string_view bytes) { return 1 + bytes.size() % 97; }

}  // namespace stoker::fuzz
