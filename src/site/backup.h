// Where a file goes before we write over it.
#pragma once

#include <string>

namespace stoker {

// The first PATH.~N~ that is free.
std::string backup_path(const std::string& path);

}  // namespace stoker
