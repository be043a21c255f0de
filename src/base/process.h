// Starting programs.
#pragma once

#include <functional>

#include "base/clock.h"
#include "base/environment.h"
#include "base/exit_status.h"
#include "base/fd.h"

namespace stoker {

// Runs `body` in a forked child, which exits with what it returns and runs no destructor of the parent's.
Result<pid_t> fork_child(const std::function<int()>& body);
ExitStatus wait_for(pid_t child);

// These return only on failure, with errno. `exec_command` looks along the environment's own PATH.
int exec_file(const std::string& path, const Strings& argv, const Environment& environment);
int exec_command(const Strings& argv, const Environment& environment);

// In a forked child: makes these descriptors 0, 1, 2..., with /dev/null for -1, and closes all others.
void arrange_descriptors(std::vector<int> fds);

// In a forked child that is to be a daemon: leaves behind the session, folder, signal state, umask and
// CPU affinity of whoever started it.
void leave_starter();

// An empty list allows every CPU.
void set_affinity(std::span<const int> cpus);

// The standard output of `body`, run in a child that is killed if it takes longer than `patience`.
Result<std::string> capture(const std::function<int()>& body, Millis patience);

// Where the running program is installed, even after it has been replaced.
std::string own_executable();

}  // namespace stoker
