#include "meter/machine.h"

#include <sys/statvfs.h>

#include <set>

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
  if (gpu.type.empty()) gpu.type = gpu_type_of(gpu.model);
  std::set<std::string_view> types{gpu.type};
  for (const Gpu& other : machine.node.gpus) types.insert(other.type);
  if (types.size() > kMaxGpuTypesPerNode) {
    machine.warnings.push_back(
        fmt::format("a GPU of type {} is left out, since a node may have at most {} types", gpu.type,
                    kMaxGpuTypesPerNode));
    return;
  }
  for (const std::string& feature : {gpu_type_of(gpu.model), vendor}) {
    if (!feature.empty() && !contains(machine.node.features, feature))
      machine.node.features.push_back(feature);
  }
  machine.node.gpus.push_back(std::move(gpu));
  machine.gpu_files.push_back(std::move(file));
}

Strings access_files_of(const Nvml::Instance& instance, int card_minor, const MachineRoots& roots) {
  const std::string folder =
      fmt::format("{}/driver/nvidia/capabilities/gpu{}/mig/gi{}", roots.proc, card_minor, instance.gpu_id);
  Strings files;
  for (const std::string& one : {folder, fmt::format("{}/ci{}", folder, instance.compute_id)}) {
    if (const auto minor = parse_number(labelled(read_attribute(one + "/access"), "DeviceFileMinor:")))
      files.push_back(fmt::format("/dev/nvidia-caps/nvidia-cap{}", *minor));
  }
  return files;
}

void add_nvidia_gpus(Machine& machine, const MachineRoots& roots) {
  const Nvml nvml;
  for (const Nvml::Device& device : nvml.devices()) {
    Gpu gpu{
        .variables = kCudaVariable, .visible_index = device.index, .model = device.name, .uuid = device.uuid};
    gpu.near_cpus =
        read_cpu_list(fmt::format("{}/bus/pci/devices/{}/local_cpulist", roots.sys, device.pci_address));
    const std::string file = device.minor ? fmt::format("/dev/nvidia{}", *device.minor) : "";
    if (!device.is_split) {
      add_gpu(machine, gpu, "nvidia", file);
    } else if (device.instances.empty()) {
      machine.warnings.push_back(
          fmt::format("NVIDIA GPU {0} is left out: it is in MIG mode, and has no instance. Make some with "
                      "nvidia-smi mig, or use all of it after nvidia-smi -i {0} -mig 0",
                      device.index));
    }
    for (const Nvml::Instance& instance : device.instances) {
      gpu.type = instance.profile;
      gpu.model = instance.name.empty() ? device.name : instance.name;
      gpu.uuid = instance.uuid.starts_with("MIG-") ? instance.uuid : instance.old_id;
      gpu.is_named_by_uuid = true;
      gpu.access_files = access_files_of(instance, device.minor.value_or(device.index), roots);
      add_gpu(machine, gpu, "nvidia", file);
    }
  }
  machine.node.lost_gpus = nvml.losses();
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
