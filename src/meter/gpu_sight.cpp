#include "meter/gpu_sight.h"

#include "base/files.h"
#include "base/process_table.h"
#include "meter/amdgpu.h"
#include "meter/gpu_sensors.h"
#include "meter/sysfs.h"

namespace stoker {
namespace {

// They have a compute context on some desktops, or on behalf of others.
constexpr std::string_view kServers =
    "X Xorg Xwayland gnome-shell gnome-remote-desktop-daemon kwin_wayland kwin_x11 mutter nxnode.bin "
    "nvidia-cuda-mps-server";
// Below this, a process that also draws is taken for a window on the desktop.
constexpr std::int64_t kMostDesktopBytes = 512 * kBytesPerMiB;
constexpr std::size_t kKernelNameLength = 15;
constexpr int kMostAncestors = 256;

// KFD's own number for the GPU.
std::string kfd_id_of(const std::string& sys, int render_minor) {
  const std::string topology = sys + "/class/kfd/kfd/topology/nodes";
  for (const int node : numbered_entries(topology, "")) {
    const std::string properties = read_attribute(fmt::format("{}/{}/properties", topology, node));
    if (parse_number(labelled(properties, "drm_render_minor ")) == render_minor)
      return read_attribute(fmt::format("{}/{}/gpu_id", topology, node));
  }
  return {};
}

}  // namespace

GpuSight GpuViewer::look_at(const Gpu& gpu) {
  return is_made_by(gpu, Vendor::Amd) ? look_at_amd(gpu) : look_at_nvidia(gpu);
}

GpuSight GpuViewer::look_at_nvidia(const Gpu& gpu) {
  std::call_once(opening_, [&] { nvml_.emplace(); });
  const Nvml& nvml = *nvml_;
  if (!nvml.has_driver()) return {};
  const Nvml::Device* card = nullptr;
  void* handle = nullptr;
  for (const Nvml::Device& device : nvml.devices()) {
    const bool is_it =
        gpu.uuid.empty() || device.uuid.empty() ? device.index == gpu.visible_index : device.uuid == gpu.uuid;
    if (is_it) std::tie(card, handle) = std::pair{&device, device.handle};
    for (const Nvml::Instance& instance : device.instances) {
      if (!gpu.uuid.empty() && (instance.uuid == gpu.uuid || instance.old_id == gpu.uuid))
        std::tie(card, handle) = std::pair{&device, instance.handle};
    }
  }
  GpuSight sight{.is_known = true};
  if (card == nullptr) {
    sight.fault =
        std::string{gpu.uuid.starts_with("MIG-") ? "it is lost: its driver lists no such MIG instance"
                                                 : "it is lost: its driver no longer lists it"};
    return sight;
  }
  const Nvml::Occupants occupants = nvml.occupants(*card, handle);
  if (card->is_split && handle == card->handle) sight.fault = std::string{"it has been split by MIG"};
  if (occupants.fault) sight.fault = *occupants.fault;
  sight.has_moved = card->index != gpu.visible_index;
  std::vector<GpuSight::Process> processes;
  for (const Nvml::Process& found : occupants.processes) {
    if (found.draws && found.memory_bytes.value_or(0) < kMostDesktopBytes) continue;
    GpuSight::Process& process = processes.emplace_back(identify(found.pid, found.memory_bytes));
    if (!process.uid) process.program = std::string{base_name(nvml.process_name(found.pid))};
  }
  list(std::move(processes), sight);
  return sight;
}

GpuSight GpuViewer::look_at_amd(const Gpu& gpu) const {
  const std::vector<AmdGpu> all = find_amd_gpus(roots_.sys);
  const auto device = std::ranges::find_if(all, [&](const AmdGpu& one) {
    if (gpu.file.starts_with("/dev/dri/"))
      return gpu.file == fmt::format("/dev/dri/renderD{}", one.render_minor);
    return one.uuid == gpu.uuid;
  });
  GpuSight sight{.is_known = true};
  if (device == all.end()) {
    sight.fault = std::string{"it is lost: its driver no longer lists it"};
    return sight;
  }
  // A device that is gone reads as all ones.
  if (read_file(device->folder + "/config", 0).value_or("").starts_with("\xFF\xFF\xFF\xFF"))
    sight.fault = std::string{"it is lost from the PCI bus"};
  sight.has_moved =
      device - all.begin() != gpu.visible_index && std::ranges::count(all, gpu.uuid, &AmdGpu::uuid) == 1;

  // ROCm opens every GPU, and takes memory only on those that it uses.
  const std::string id = kfd_id_of(roots_.sys, device->render_minor);
  const std::string folder = roots_.sys + "/class/kfd/kfd/proc";
  std::vector<GpuSight::Process> processes;
  for (const int pid : numbered_entries(folder, "")) {
    const auto bytes =
        parse_number<std::int64_t>(read_attribute(fmt::format("{}/{}/vram_{}", folder, pid, id)));
    if (bytes >= kBytesPerMiB) processes.push_back(identify(pid, bytes));
  }
  list(std::move(processes), sight);
  return sight;
}

GpuSight::Process GpuViewer::identify(pid_t pid, std::optional<std::int64_t> memory_bytes) const {
  const auto read = [&](pid_t one) {
    return parse_process(read_attribute(fmt::format("{}/{}/stat", roots_.proc, one)));
  };
  GpuSight::Process process{.pid = pid, .memory_bytes = memory_bytes};
  std::optional<Process> ancestor = read(pid);
  process.may_be_a_jobs = !ancestor;
  if (!ancestor) return process;
  process.program = ancestor->name;
  const std::string status = read_attribute(fmt::format("{}/{}/status", roots_.proc, pid));
  process.uid = parse_number<uid_t>(cut(labelled(status, "Uid:"), '\t').before);
  for (int depth = 0; ancestor && !process.may_be_a_jobs && depth < kMostAncestors; ++depth) {
    ancestor = read(ancestor->parent);
    process.may_be_a_jobs = ancestor && ancestor->name == keeper_name_;
  }
  return process;
}

void GpuViewer::list(std::vector<GpuSight::Process> processes, GpuSight& sight) const {
  std::erase_if(processes, [&](const GpuSight::Process& process) {
    const auto names_it = [program = process.program.str()](std::string_view name) {
      return name == "*" || name == program || name.substr(0, kKernelNameLength) == program;
    };
    return process.pid == getpid() || std::ranges::any_of(harmless_, names_it) ||
           std::ranges::any_of(words(kServers), names_it);
  });
  std::ranges::stable_sort(processes, {}, &GpuSight::Process::may_be_a_jobs);
  sight.count = static_cast<int>(std::min(processes.size(), sight.processes.size()));
  std::copy_n(processes.begin(), sight.count, sight.processes.begin());
}

}  // namespace stoker
