#pragma once

#include <map>

#include "slurm/config_syntax.h"

namespace stoker {

// Reads files that exist only as these paths and contents.
inline FileReader files_of(std::map<std::string, std::string> files) {
  return [files = std::move(files)](const std::string& path) -> Result<std::string> {
    const auto found = files.find(path);
    if (found == files.end()) return fail("cannot open {}", path);
    return found->second;
  };
}

}  // namespace stoker
