// Slurm's notation for many names: gpu[001-003,007],login.
#pragma once

#include "base/result.h"
#include "base/text.h"

namespace stoker {

// In the order written, repeats kept. Also serves for device files: /dev/nvidia[0-3].
Result<Strings> expand_hostlist(std::string_view text);
// How many names that would give, without making them.
Result<std::size_t> count_hostlist(std::string_view text);

// Folds neighbours only, so the order is kept.
std::string fold_hostlist(std::span<const std::string> names);

// Ascending numbers as 0-3,8.
std::string fold_numbers(std::span<const int> numbers);

// Orders n2 before n10.
bool natural_less(std::string_view a, std::string_view b);

}  // namespace stoker
