// --gpu-bind and --cpu-bind: which of its step's GPUs and CPUs each task gets.
#pragma once

#include "base/result.h"
#include "model/step.h"

namespace stoker {

struct GpuBinding {
  enum class Kind { None, Closest, PerTask, Single, List };
  Kind kind = Kind::None;
  int count = 1;                       // GPUs a task (PerTask), or tasks a GPU (Single)
  std::vector<std::vector<int>> sets;  // for List, by local id, repeating
  bool verbose = false;
};

struct CpuBinding {
  enum class Kind { Divide, WholeStep, List };
  Kind kind = Kind::Divide;
  std::vector<std::vector<int>> sets;  // for List: the kernel's CPU numbers
  bool verbose = false;
};

Result<GpuBinding> parse_gpu_binding(std::string_view original);
Result<CpuBinding> parse_cpu_binding(std::string_view original);

// The kernel's numbers of the CPUs that the task may use. Empty: any, as on a virtual node.
Result<std::vector<int>> bind_cpus(const CpuBinding& binding, const NodeShare& node, const StepShare& step,
                                   int local_id);

// Positions in NodeShare::gpus. `cpus` is what bind_cpus gave the task.
std::vector<int> bind_gpus(const GpuBinding& binding, const NodeShare& node, const StepShare& step,
                           int local_id, std::span<const int> cpus);

}  // namespace stoker
