#include "meter/cpus.h"

#include <sched.h>

#include <array>
#include <cstring>
#include <map>

#include "meter/sysfs.h"
#include "model/units.h"

namespace stoker {
namespace {

// One cpu_set_t holds only 1024 CPUs.
using Affinity = std::array<cpu_set_t, kMaxCpusPerNode / CPU_SETSIZE + 1>;

// A number that the threads of one core share, and no other CPU in their socket.
int core_of(const std::string& topology, int cpu) {
  const std::vector<int> siblings = read_cpu_list(topology + "/thread_siblings_list");
  if (!siblings.empty()) return siblings.front();
  return parse_number(read_attribute(topology + "/core_id")).value_or(cpu);
}

// The size that all the groups have, if they have one.
template <class Key>
std::optional<int> common_size(const std::map<Key, std::vector<int>>& groups) {
  const std::size_t size = groups.begin()->second.size();
  const bool is_even = std::ranges::all_of(groups, [&](auto& group) { return group.second.size() == size; });
  return is_even ? std::optional{static_cast<int>(size)} : std::nullopt;
}

}  // namespace

std::vector<int> own_affinity() {
  Affinity mask{};
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) return {0};
  std::vector<int> cpus;
  for (int cpu = 0; cpu < kMaxCpusPerNode; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(cpu);
  }
  return cpus;
}

std::vector<int> usable_cpus() {
  Affinity inherited{};
  if (sched_getaffinity(0, sizeof(Affinity), inherited.data()) != 0) return {0};
  // Asked for every CPU, the kernel grants those that it may.
  Affinity widest;
  std::memset(widest.data(), 0xFF, sizeof(Affinity));
  sched_setaffinity(0, sizeof(Affinity), widest.data());
  std::vector<int> cpus = own_affinity();
  sched_setaffinity(0, sizeof(Affinity), inherited.data());
  return cpus;
}

CpuLayout read_cpu_layout(const std::string& sys, std::span<const int> cpus) {
  if (cpus.empty()) return {};
  std::map<int, std::vector<int>> sockets;
  std::map<std::pair<int, int>, std::vector<int>> cores;
  for (const int cpu : cpus) {
    const std::string topology = fmt::format("{}/devices/system/cpu/cpu{}/topology", sys, cpu);
    const int socket = parse_number(read_attribute(topology + "/physical_package_id")).value_or(0);
    sockets[socket].push_back(cpu);
    cores[{socket, core_of(topology, cpu)}].push_back(cpu);
  }
  CpuLayout layout;
  for (const auto& [core, threads] : cores)
    layout.cpus.insert(layout.cpus.end(), threads.begin(), threads.end());
  layout.threads_per_core = common_size(cores).value_or(1);
  layout.sockets = common_size(sockets) ? static_cast<int>(sockets.size()) : 1;
  layout.cores_per_socket = static_cast<int>(cpus.size()) / layout.sockets / layout.threads_per_core;
  return layout;
}

}  // namespace stoker
