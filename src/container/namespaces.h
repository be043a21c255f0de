// Moving this process into a container. It keeps its id, its parent and its terminal, so that signals, exit
// codes and metering need no go-between.
#pragma once

#include "base/fd.h"
#include "container/mount.h"

namespace stoker::container {

struct Blueprint {
  // Where changes to the root file system go.
  enum class Writes { Nowhere, InPlace, ToMemory, ToScratch, ToCopy };

  std::string rootfs;
  Writes writes = Writes::Nowhere;
  std::string scratch;  // for the last two; a copy is its folder "copy"
  std::string stage;    // any empty folder
  Mounts mounts;
  bool is_root = false;
  Strings unshared;  // of net, ipc and uts
};

// Makes a container, and enters it. Returns its namespaces, for others to join.
Result<std::vector<Fd>> build_container(const Blueprint& blueprint);

Result<std::vector<Fd>> namespaces_of(pid_t process);
Result<> join_container(std::span<const Fd> namespaces);

}  // namespace stoker::container
