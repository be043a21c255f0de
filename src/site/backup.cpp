#include "site/backup.h"

#include "base/files.h"

namespace stoker {

std::string backup_path(const std::string& path) {
  for (int number = 1;; ++number) {
    if (std::string backup = fmt::format("{}.~{}~", path, number); !is_taken(backup)) return backup;
  }
}

}  // namespace stoker
