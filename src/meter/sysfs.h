// The small text files of /sys and /proc. Any of them may be missing or forbidden, which is no error.
#pragma once

#include <cstdint>

#include "base/result.h"
#include "base/text.h"

namespace stoker {

// Trimmed. Empty when the file cannot be read.
std::string read_attribute(const std::string& path);
// A sensor's file, whole and as it is, in one call as the kernel wants. It is opened anew each time, since a
// driver that is reloaded makes new files. Empty is an error.
Result<std::string> read_sensor_file(const std::string& path);
// The number that such a file begins with.
Result<std::uint64_t> read_sensor_number(const std::string& path);
// A list such as 0-3,8.
std::vector<int> read_cpu_list(const std::string& path);

// The rest of the line of `text` that begins with `label`, trimmed.
std::string_view labelled(std::string_view text, std::string_view label);

// The numbers of a folder's entries that are named PREFIX and a number, ascending.
std::vector<int> numbered_entries(const std::string& folder, std::string_view prefix);

}  // namespace stoker
