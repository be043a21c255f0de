// Whether a GPU is still there, and who computes on it. It touches drivers: see lookout.h.
#pragma once

#include <mutex>

#include "meter/machine.h"
#include "meter/nvml.h"
#include "meter/probe.h"

namespace stoker {

// Crosses from the lookout as plain bytes.
struct GpuSight {
  struct Process {
    pid_t pid = 0;
    FixedText<32> program;
    std::optional<uid_t> uid;
    std::optional<std::int64_t> memory_bytes;
    bool may_be_a_jobs = false;  // it is below a keeper, or cannot be seen from here
  };

  int position = 0;
  bool is_known = false;
  std::optional<FixedText<80>> fault;
  bool has_moved = false;  // its index is not what it was, as after the loss of another
  int count = 0;
  std::array<Process, 8> processes;  // first those that are surely no job's
};

// Its methods may be called from several threads at once.
class GpuViewer {
 public:
  GpuViewer(MachineRoots roots, Strings harmless_programs, std::string keeper_name)
      : roots_(std::move(roots)),
        harmless_(std::move(harmless_programs)),
        keeper_name_(std::move(keeper_name)) {}

  GpuSight look_at(const Gpu& gpu);

 private:
  GpuSight look_at_nvidia(const Gpu& gpu);
  GpuSight look_at_amd(const Gpu& gpu) const;
  GpuSight::Process identify(pid_t pid, std::optional<std::int64_t> memory_bytes) const;
  void list(std::vector<GpuSight::Process> processes, GpuSight& sight) const;

  MachineRoots roots_;
  Strings harmless_;
  std::string keeper_name_;
  std::once_flag opening_;
  std::optional<Nvml> nvml_;
};

}  // namespace stoker
