// What every container gets from the machine, however it is started.
#pragma once

#include "container/devices.h"

namespace stoker::container {

struct Furnishing {
  std::string rootfs;
  GpuChoice gpus;
  bool is_root = false;
  bool mounts_home = false;
  std::string home;  // outside

  // For the first process, before the user's own.
  Mounts mounts() const;
  // For each process, before it enters.
  void adjust(Environment& environment) const;
  // Empty if the image has no such file.
  std::string image_file(std::string_view path) const;
};

// With their sources as full paths. A missing one is an error, but in a rehearsal a missing device is only
// noted.
Result<Mounts> read_user_mounts(std::span<const std::string> written);

}  // namespace stoker::container
