// Other processes, as /proc shows them.
#pragma once

#include <sys/types.h>

#include "base/clock.h"
#include "base/text.h"

namespace stoker {

// Names one process for ever within a boot, which a pid alone does not.
struct ProcessId {
  pid_t pid = 0;
  std::uint64_t start_ticks = 0;

  bool operator==(const ProcessId&) const = default;
};

struct Process {
  ProcessId id;
  std::string name;
  bool is_zombie = false;
  pid_t parent = 0;
  pid_t session = 0;
  // Its own, and that of the children that it has waited for.
  Millis user_cpu{0};
  Millis system_cpu{0};
};

// The content of /proc/PID/stat.
std::optional<Process> parse_process(std::string_view stat);
std::optional<Process> read_process(pid_t pid);
std::vector<Process> list_processes();

// Those of `all` that are among the roots or below one of them, parents before their children.
std::vector<Process> with_descendants(const std::vector<Process>& all, std::span<const pid_t> roots);
// Everything below this process.
std::vector<Process> own_descendants();

// Cheap, but empty on a kernel without CONFIG_PROC_CHILDREN.
std::vector<pid_t> own_children();

// Whether the process was started with this NAME=value.
bool has_variable(pid_t pid, std::string_view entry);

void signal_processes(std::span<const Process> processes, int signal);

std::string boot_id();

}  // namespace stoker
