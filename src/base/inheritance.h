// What a process passes to its children besides variables, folder and descriptors.
#pragma once

#include <cstdint>
#include <vector>

namespace stoker {

struct ResourceLimit {
  int resource = 0;  // RLIMIT_*
  std::uint64_t soft = 0;
  std::uint64_t hard = 0;
};

struct Inheritance {
  unsigned umask = 022;
  int nice = 0;
  std::vector<ResourceLimit> limits;
  std::vector<unsigned>
      groups;  // only a shared engine fills them in, from what the kernel says of its caller

  static Inheritance current();

  // Whether a process that has these can give a child `wanted` without privilege: hard limits only
  // go down, and niceness only up.
  bool can_give(const Inheritance& wanted) const;
  // Makes them this process's own. What it may not have is cut to what it may; then the result is false.
  bool adopt() const;
};

// Raises each soft limit that could get in a daemon's way to its hard limit.
void lift_soft_limits();

}  // namespace stoker
