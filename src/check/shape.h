// How many nodes, tasks and GPUs a job or a step has, as far as that is certain.
#pragma once

#include <set>

#include "model/resources.h"

namespace stoker::checking {

// The names of options that were given, with a value that cannot be known.
using Doubts = std::set<std::string, std::less<>>;
// Among them when not even the name is known.
inline constexpr std::string_view kAnyOption;

// An unknown count compares as less than any other, so `tasks > 1` means "certainly several".
struct Shape {
  std::optional<int> nodes;
  std::optional<int> tasks;
  std::optional<int> tasks_per_node;  // on the fullest
  std::optional<int> gpus;
  std::optional<int> gpus_per_node;
  std::optional<int> gpus_per_task;
  bool has_gpus = false;

  // The most that one task can see.
  std::optional<int> visible_gpus() const {
    return gpus_per_task ? gpus_per_task : gpus_per_node ? gpus_per_node : gpus;
  }
};

// Unless the request `is_complete`, one that leaves the number of nodes open may get it on the command line.
Shape job_shape(const Resources& asked, const Doubts& doubts, bool is_complete);
Shape step_shape(const Shape& job, const Resources& asked, const Doubts& doubts);

}  // namespace stoker::checking
