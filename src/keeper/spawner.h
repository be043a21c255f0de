// Keepers are forked from a small process of their own, not from the engine with its heap and ledger.
#pragma once

#include "base/fd.h"
#include "base/inheritance.h"

namespace stoker {

// The program name under which the binary is a spawner, and what `ps` shows for spawners and keepers.
inline constexpr const char* kKeeperName = "stoker-keeper";

struct Spawner {
  Fd socket;
  pid_t pid = 0;
  Inheritance inheritance;  // the most that its keepers can give a job

  // Starts one that has this process's limits. It exits when the socket is closed.
  static Result<Spawner> start();

  // False if the spawner is gone.
  bool spawn(const Fd& listener, const Fd& engine_lock) const;
};

// The spawner's own main, with its socket as standard input.
int serve_as_spawner();

}  // namespace stoker
