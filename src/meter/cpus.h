// This machine's CPUs, and how they form cores and sockets.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace stoker {

// The CPUs that this process may run on now.
std::vector<int> own_affinity();
// The online CPUs that this process could run on, whatever affinity it inherited. A cpuset does limit them.
std::vector<int> usable_cpus();

// Always regular: sockets x cores x threads is the number of CPUs.
struct CpuLayout {
  int sockets = 1;
  int cores_per_socket = 1;
  int threads_per_core = 1;
  std::vector<int> cpus;  // socket by socket, the threads of a core side by side
};

// Where cores differ in their threads, as in hybrid CPUs, every CPU counts as a core. Where sockets differ
// in their cores, they count as one.
CpuLayout read_cpu_layout(const std::string& sys, std::span<const int> cpus);

}  // namespace stoker
