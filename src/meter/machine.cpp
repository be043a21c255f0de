#include "meter/machine.h"

#include <sys/statvfs.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/identity.h"
#include "meter/amdgpu.h"
#include "meter/cpus.h"
#include "meter/gpu_type.h"
#include "meter/nvml.h"
#include "meter/sysfs.h"

namespace stoker {
namespace {

// Lowers `bytes` to the limit of a cgroup and of each above it. A container may show only the top of the
// path, and that is then its own.
std::int64_t within_cgroup(std::int64_t bytes, const std::string& mount, std::string group,
                           std::string_view file) {
  for (; group.starts_with('/'); group = group == "/" ? "" : folder_of(group)) {
    const auto limit = parse_number<std::int64_t>(read_attribute(resolve(mount + group, file)));
    bytes = std::min(bytes, limit.value_or(bytes));
  }
  return bytes;
}

MiB usable_memory(const MachineRoots& roots) {
  std::int64_t bytes = installed_bytes(roots);
  // ID:CONTROLLERS:PATH, where version 2 names no controller.
  for (const std::string& line : words(read_attribute(roots.proc + "/self/cgroup"), "\n")) {
    const auto [controllers, path] = cut(cut(line, ':').after.value_or(""), ':');
    const std::string group{path.value_or("")};
    if (controllers.empty()) {
      bytes = within_cgroup(bytes, roots.sys + "/fs/cgroup", group, "memory.max");
    } else if (contains(split(controllers, ','), "memory")) {
      bytes = within_cgroup(bytes, roots.sys + "/fs/cgroup/memory", group, "memory.limit_in_bytes");
    }
  }
  return std::max<MiB>(1, bytes / kBytesPerMiB);
}

MiB size_of_tmp() {
  struct statvfs disk {};
  return statvfs("/tmp", &disk) == 0 ? static_cast<MiB>(disk.f_blocks * disk.f_frsize / kBytesPerMiB) : 0;
}

void add_gpu(Machine& machine, Gpu gpu, const std::string& vendor, std::string file) {
  gpu.is_virtual = false;
  gpu.file = file;
  gpu.type = gpu_type_of(gpu.model);
  for (const std::string& feature : {gpu.type, vendor}) {
    if (!feature.empty() && !contains(machine.node.features, feature))
      machine.node.features.push_back(feature);
  }
  machine.node.gpus.push_back(std::move(gpu));
  machine.gpu_files.push_back(std::move(file));
}

void add_nvidia_gpus(Machine& machine, const MachineRoots& roots) {
  const Nvml nvml;
  for (const Nvml::Device& device : nvml.devices()) {
    Gpu gpu{
        .variables = kCudaVariable, .visible_index = device.index, .model = device.name, .uuid = device.uuid};
    gpu.near_cpus =
        read_cpu_list(fmt::format("{}/bus/pci/devices/{}/local_cpulist", roots.sys, device.pci_address));
    add_gpu(machine, std::move(gpu), "nvidia",
            device.minor ? fmt::format("/dev/nvidia{}", *device.minor) : "");
    if (device.is_split) {
      machine.warnings.push_back(
          fmt::format("NVIDIA GPU {0} is split by MIG but is given out as one GPU. To use all of it: "
                      "nvidia-smi -i {0} -mig 0",
                      device.index));
    }
  }
  machine.warnings.insert(machine.warnings.end(), nvml.warnings().begin(), nvml.warnings().end());
}

void add_amd_gpus(Machine& machine, const MachineRoots& roots) {
  int index = 0;
  for (const AmdGpu& device : find_amd_gpus(roots.sys)) {
    Gpu gpu{.variables = kRocrVariable, .visible_index = index++, .model = device.model, .uuid = device.uuid};
    gpu.near_cpus = read_cpu_list(device.folder + "/local_cpulist");
    add_gpu(machine, std::move(gpu), "amd", fmt::format("/dev/dri/renderD{}", device.render_minor));
  }
}

Machine without_gpus(const MachineRoots& roots) {
  const CpuLayout layout = read_cpu_layout(roots.sys, usable_cpus());
  return {.node = {.name = host_name(),
                   .cpus = static_cast<int>(layout.cpus.size()),
                   .sockets = layout.sockets,
                   .cores_per_socket = layout.cores_per_socket,
                   .threads_per_core = layout.threads_per_core,
                   .memory = usable_memory(roots),
                   .tmp_disk = size_of_tmp(),
                   .is_virtual = false,
                   .kernel_cpus = layout.cpus}};
}

}  // namespace

MachineRoots MachineRoots::current() {
  MachineRoots roots;
  roots.sys = variable("STOKER_SYSFS").value_or(roots.sys);
  return roots;
}

std::int64_t installed_bytes(const MachineRoots& roots) {
  const std::string meminfo = read_attribute(roots.proc + "/meminfo");
  const auto kibibytes = parse_number<std::int64_t>(cut(labelled(meminfo, "MemTotal:"), ' ').before);
  return kibibytes ? *kibibytes * 1024 : std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
}

Machine detect_machine(const MachineRoots& roots) {
  Machine machine = without_gpus(roots);
  add_nvidia_gpus(machine, roots);
  add_amd_gpus(machine, roots);
  return machine;
}

Machine detect_machine_without_nvidia(const MachineRoots& roots) {
  Machine machine = without_gpus(roots);
  add_amd_gpus(machine, roots);
  return machine;
}

}  // namespace stoker
