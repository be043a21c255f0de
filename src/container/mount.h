// What is put into a container's file system, and the ways to write it. Pure.
#pragma once

#include "base/result.h"
#include "base/text.h"

namespace stoker::container {

struct Mount {
  enum class Kind {
    Bind,
    Memory,     // a tmpfs
    Detach,     // what an earlier one put there
    Terminals,  // a devpts of its own
    Link,       // to `source`
    Text,       // a file that holds `source`
  };

  Kind kind = Kind::Bind;
  std::string source;
  std::string target;
  unsigned long flags = 0;   // MS_RDONLY and its like
  bool is_optional = false;  // a source that is missing is passed over
  std::string memory_options;
};
using Mounts = std::vector<Mount>;

// SRC[:DST[:FLAGS]], with + or a comma between flags.
Result<Mount> parse_mount(std::string_view text);
// The bind mounts and tmpfs of an image's /etc/fstab. A real machine's disks are none of ours.
Mounts parse_fstab(std::string_view text);

}  // namespace stoker::container
