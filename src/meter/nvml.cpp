#include "meter/nvml.h"

#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <cstring>

#include "model/units.h"

namespace stoker {
namespace {

enum Status {
  kSuccess = 0,
  kNotSupported = 3,
  kNoPermission = 4,
  kNotFound = 6,
  kTooSmall = 7,
  kDriverNotLoaded = 9,
  kFunctionMissing = 13,
  kGpuLost = 15,
  kResetRequired = 16,
  kBlockedByCgroup = 17,
  kVersionMismatch = 18,
  kNoGpu = 28,
};

struct PciInfo {
  std::array<char, 16> legacy_bus_id;
  std::uint32_t domain;
  std::uint32_t bus;
  std::uint32_t device;
  std::uint32_t device_id;
  std::uint32_t subsystem_id;
  std::array<char, 32> bus_id;
};
static_assert(sizeof(PciInfo) == 68);

struct UtilizationRates {
  std::uint32_t gpu;
  std::uint32_t memory;
};

struct MemoryInfo {
  std::uint64_t total, free, used;
};

// Its `used` leaves out what the driver keeps for itself.
struct MemoryInfoV2 {
  std::uint32_t version = 0x02000028;
  std::uint64_t total, reserved, free, used;
};
static_assert(sizeof(MemoryInfoV2) == 0x28);

// The later versions add the ids of a MIG instance.
struct ProcessInfo {
  std::uint32_t pid;
  std::uint64_t memory_bytes;  // all ones when unknown
};
// Some drivers' _v3 has larger entries than others', so _v2 goes first.
constexpr auto kProcessLists =
    std::to_array<std::pair<const char*, std::size_t>>({{"_v2", 24}, {"_v3", 24}, {"", 16}});
constexpr std::size_t kLargestProcessInfo = 32;
constexpr unsigned kUsualProcesses = 128;
constexpr unsigned kMostProcesses = 65'536;

struct DeviceAttributes {
  std::array<std::uint32_t, 6> engine_counts;
  std::uint32_t gpu_slices;
  std::uint32_t compute_slices;
  std::uint64_t mebibytes;
};
static_assert(sizeof(DeviceAttributes) == 40);

constexpr unsigned kTextBytes = 96;
constexpr unsigned kMaxInstances = 64;
constexpr int kDieSensor = 0;

std::int64_t throttles_of(std::uint64_t reasons) {
  constexpr std::uint64_t kPowerCap = 0x4, kSlowdown = 0x8, kHeat = 0x20 | 0x40, kPowerBrake = 0x80;
  std::int64_t throttles = 0;
  if ((reasons & kPowerCap) != 0) throttles |= kThrottlePowerCap;
  if ((reasons & kHeat) != 0) throttles |= kThrottleHeat;
  // The hardware's slowdown for heat sets both bits.
  if ((reasons & kPowerBrake) != 0 || (reasons & (kSlowdown | kHeat)) == kSlowdown)
    throttles |= kThrottleHardware;
  return throttles;
}

std::optional<std::string> fault_of(int status) {
  switch (status) {
    case kSuccess:
    case kNotSupported:
    case kNoPermission:
    case kNotFound:
    case kFunctionMissing: return std::nullopt;
    case kGpuLost: return "it is lost from the PCI bus";
    case kResetRequired: return "it needs a reset";
    default: return fmt::format("NVML gave error {}", status);
  }
}

}  // namespace

template <class... Args>
int Nvml::call(const char* function, Args... args) const {
  void* address = dlsym(library_, function);
  return address != nullptr ? reinterpret_cast<int (*)(Args...)>(address)(args...) : kFunctionMissing;
}

template <class T, class... Args>
std::optional<T> Nvml::query(Reading& reading, const char* function, Args... args) const {
  T value{};
  const int status = call(function, args..., &value);
  if (!reading.fault) reading.fault = fault_of(status);
  return status == kSuccess ? std::optional{value} : std::nullopt;
}

Nvml::Nvml() : library_(dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL)) {
  if (library_ == nullptr) return;
  int status = call("nvmlInit_v2");
  is_initialised_ = status == kSuccess;
  unsigned count = 0;
  if (is_initialised_) status = call("nvmlDeviceGetCount_v2", &count);
  if (status != kSuccess) {
    diagnose("NVIDIA GPUs are left out", status);
    return;
  }
  has_driver_ = true;
  int denied = 0;
  for (unsigned index = 0; index < std::min<unsigned>(count, kMaxGpusPerNode); ++index) {
    void* handle = nullptr;
    status = call("nvmlDeviceGetHandleByIndex_v2", index, &handle);
    if (status != kSuccess) {
      if (status == kNoPermission || status == kBlockedByCgroup) {
        ++denied;
      } else if (const auto fault = fault_of(status)) {
        losses_.push_back(fmt::format("NVIDIA GPU {} is lost: {}", index,
                                      status == kGpuLost ? "it is off the PCI bus" : *fault));
      }
      diagnose(fmt::format("NVIDIA GPU {} is left out", index), status);
      continue;
    }
    devices_.push_back(describe(static_cast<int>(index), handle));
    devices_.back().cuda_index = static_cast<int>(index) - denied;
  }
}

Nvml::~Nvml() {
  if (is_initialised_) call("nvmlShutdown");
  if (library_ != nullptr) dlclose(library_);
}

std::vector<Nvml::Instance> Nvml::instances(const Device& device) const {
  unsigned slots = 0;
  if (!device.is_split || call("nvmlDeviceGetMaxMigDeviceCount", device.handle, &slots) != kSuccess)
    return {};
  std::vector<Instance> found;
  for (unsigned slot = 0; slot < std::min(slots, kMaxInstances); ++slot) {
    void* handle = nullptr;
    if (call("nvmlDeviceGetMigDeviceHandleByIndex", device.handle, slot, &handle) != kSuccess) continue;
    Instance instance{handle, text("nvmlDeviceGetUUID", handle), "", text("nvmlDeviceGetName", handle)};
    if (const auto own = memory(handle)) instance.memory_bytes = own->total;
    if (call("nvmlDeviceGetGpuInstanceId", handle, &instance.gpu_id) == kSuccess &&
        call("nvmlDeviceGetComputeInstanceId", handle, &instance.compute_id) == kSuccess) {
      instance.old_id = fmt::format("MIG-{}/{}/{}", device.uuid, instance.gpu_id, instance.compute_id);
    }
    instance.profile = profile_of(instance);
    found.push_back(std::move(instance));
  }
  return found;
}

// Its name ends in the profile, except under the first drivers that had MIG.
std::string Nvml::profile_of(const Instance& instance) const {
  const Strings parts = words(lower(instance.name));
  const auto mig = std::ranges::find(parts, "mig");
  if (parts.end() - mig > 1) return mig[1];
  DeviceAttributes size{};
  if (call("nvmlDeviceGetAttributes_v2", instance.handle, &size) != kSuccess) return "mig";
  return fmt::format("{}g.{}gb", size.gpu_slices, (size.mebibytes + 1023) / 1024);
}

int Nvml::list_processes(std::string_view kind, void* handle, std::vector<Process>& into) const {
  for (const auto& [version, entry_size] : kProcessLists) {
    const std::string function = fmt::format("nvmlDeviceGet{}RunningProcesses{}", kind, version);
    std::vector<char> entries;
    unsigned count = 0;
    int status = kTooSmall;
    for (unsigned room = kUsualProcesses; status == kTooSmall && room <= kMostProcesses; room *= 8) {
      entries.assign((count = room) * kLargestProcessInfo, 0);
      status = call(function.c_str(), handle, &count, entries.data());
    }
    if (status == kFunctionMissing) continue;
    for (std::size_t i = 0;
         status == kSuccess && i < std::min<std::size_t>(count, entries.size() / entry_size); ++i) {
      ProcessInfo info{};
      std::memcpy(&info, &entries[i * entry_size], sizeof info);
      const auto bytes = static_cast<std::int64_t>(info.memory_bytes);
      into.push_back({static_cast<pid_t>(info.pid), bytes >= 0 ? std::optional{bytes} : std::nullopt});
    }
    return status;
  }
  return kFunctionMissing;
}

Nvml::Occupants Nvml::occupants(const Device& card, void* handle) const {
  Occupants found;
  int status = list_processes("Compute", handle, found.processes);
  if (MemoryInfo unused{}; status != kSuccess && status != kGpuLost && status != kResetRequired)
    status = call("nvmlDeviceGetMemoryInfo", card.handle, &unused);
  if (status == kGpuLost || status == kResetRequired) found.fault = fault_of(status);
  std::vector<Process> drawing;
  if (!found.processes.empty()) list_processes("Graphics", handle, drawing);
  for (Process& process : found.processes) process.draws = contains(drawing, process.pid, &Process::pid);
  return found;
}

std::string Nvml::process_name(pid_t pid) const {
  std::array<char, 1024> name{};
  const int status = call("nvmlSystemGetProcessName", static_cast<unsigned>(pid), name.data(),
                          static_cast<unsigned>(name.size() - 1));
  return status == kSuccess ? name.data() : "";
}

std::optional<Nvml::Memory> Nvml::memory(void* handle) const {
  const auto of = [](const auto& info) {
    return Memory{static_cast<std::int64_t>(info.total), static_cast<std::int64_t>(info.used)};
  };
  if (MemoryInfoV2 info{}; call("nvmlDeviceGetMemoryInfo_v2", handle, &info) == kSuccess) return of(info);
  if (MemoryInfo info{}; call("nvmlDeviceGetMemoryInfo", handle, &info) == kSuccess) return of(info);
  return std::nullopt;
}

Nvml::Reading Nvml::read(const Device& device) const {
  void* const handle = device.handle;
  Reading reading{.memory = memory(handle)};
  if (const auto rates = query<UtilizationRates>(reading, "nvmlDeviceGetUtilizationRates", handle))
    reading.utilization_percent = rates->gpu;
  reading.celsius = query<unsigned>(reading, "nvmlDeviceGetTemperature", handle, kDieSensor);
  auto reasons = query<std::uint64_t>(reading, "nvmlDeviceGetCurrentClocksEventReasons", handle);
  if (!reasons) reasons = query<std::uint64_t>(reading, "nvmlDeviceGetCurrentClocksThrottleReasons", handle);
  if (reasons) reading.throttles = throttles_of(*reasons);
  reading.limit_milliwatts = query<unsigned>(reading, "nvmlDeviceGetEnforcedPowerLimit", handle);
  // Last, so that the energy belongs to the time of the return, however long the other calls took.
  add_meter(reading, handle);
  return reading;
}

Nvml::Reading Nvml::read_meter(const Device& device) const {
  Reading reading;
  add_meter(reading, device.handle);
  return reading;
}

void Nvml::add_meter(Reading& reading, void* handle) const {
  reading.milliwatts = query<unsigned>(reading, "nvmlDeviceGetPowerUsage", handle);
  reading.millijoules = query<std::int64_t>(reading, "nvmlDeviceGetTotalEnergyConsumption", handle);
}

std::string Nvml::text(const char* function, void* handle) const {
  std::array<char, kTextBytes + 1> buffer{};
  return call(function, handle, buffer.data(), kTextBytes) == kSuccess ? buffer.data() : "";
}

Nvml::Device Nvml::describe(int index, void* handle) const {
  Device device{index, handle, text("nvmlDeviceGetName", handle), text("nvmlDeviceGetUUID", handle)};
  if (PciInfo pci{}; call("nvmlDeviceGetPciInfo_v3", handle, &pci) == kSuccess) {
    device.pci_address = fmt::format("{:04x}:{:02x}:{:02x}.0", pci.domain, pci.bus, pci.device);
  }
  if (unsigned minor = 0; call("nvmlDeviceGetMinorNumber", handle, &minor) == kSuccess) device.minor = minor;
  unsigned mig = 0;
  unsigned pending_mig = 0;
  device.is_split = call("nvmlDeviceGetMigMode", handle, &mig, &pending_mig) == kSuccess && mig != 0;
  device.instances = instances(device);
  return device;
}

void Nvml::diagnose(std::string_view subject, int status) {
  std::string cause;
  switch (status) {
    // A machine without a GPU, or a container or a job that was given only some.
    case kNoPermission:
    case kDriverNotLoaded:
    case kBlockedByCgroup:
    case kNoGpu: return;
    case kGpuLost: cause = "it is lost from the PCI bus. Look for Xid in dmesg, and reboot."; break;
    case kResetRequired: cause = "it needs a reset. Run nvidia-smi --gpu-reset as root, or reboot."; break;
    case kVersionMismatch:
      cause = "driver/library version mismatch, as after a driver update. Reboot to load the new driver.";
      break;
    default: cause = fmt::format("NVML gave error {}. See what nvidia-smi says.", status);
  }
  warnings_.push_back(fmt::format("{}: {}", subject, cause));
}

}  // namespace stoker
