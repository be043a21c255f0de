// What the protocols have in common: the ranks of a step, and what is heard from them.
#pragma once

#include "base/text.h"

namespace stoker {

struct MpiWorld {
  std::string name;  // libraries name their shared memory after it, so no other step on the machine has it
  Strings nodes;
  std::vector<int> node_of_rank;  // positions in `nodes`
  bool ranks_are_root = false;    // in their containers

  int size() const { return static_cast<int>(node_of_rank.size()); }
};

struct RankEvent {
  enum class Kind { Joined, Finalized, Aborted };
  Kind kind = Kind::Joined;
  int rank = 0;
  int exit_code = 0;  // of an abort
  std::string message;

  bool operator==(const RankEvent&) const = default;
};

}  // namespace stoker
