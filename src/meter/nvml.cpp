#include "meter/nvml.h"

#include <dlfcn.h>

#include <array>
#include <cstdint>

#include "model/units.h"

namespace stoker {
namespace {

enum Status {
  kSuccess = 0,
  kNoPermission = 4,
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

constexpr unsigned kTextBytes = 96;

}  // namespace

template <class... Args>
int Nvml::call(const char* function, Args... args) const {
  void* address = dlsym(library_, function);
  return address != nullptr ? reinterpret_cast<int (*)(Args...)>(address)(args...) : kFunctionMissing;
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
  for (unsigned index = 0; index < std::min<unsigned>(count, kMaxGpusPerNode); ++index) {
    void* handle = nullptr;
    status = call("nvmlDeviceGetHandleByIndex_v2", index, &handle);
    if (status != kSuccess) {
      diagnose(fmt::format("NVIDIA GPU {} is left out", index), status);
      continue;
    }
    devices_.push_back(describe(static_cast<int>(index), handle));
    unsigned mig = 0;
    unsigned pending_mig = 0;
    if (call("nvmlDeviceGetMigMode", handle, &mig, &pending_mig) == kSuccess && mig != 0) {
      warnings_.push_back(
          fmt::format("NVIDIA GPU {0} is split by MIG but is given out as one GPU. To use all of it: "
                      "nvidia-smi -i {0} -mig 0",
                      index));
    }
  }
}

Nvml::~Nvml() {
  if (is_initialised_) call("nvmlShutdown");
  if (library_ != nullptr) dlclose(library_);
}

Nvml::Device Nvml::describe(int index, void* handle) const {
  const auto text = [&](const char* function) {
    std::array<char, kTextBytes + 1> buffer{};
    return std::string{call(function, handle, buffer.data(), kTextBytes) == kSuccess ? buffer.data() : ""};
  };
  Device device{index, handle, text("nvmlDeviceGetName"), text("nvmlDeviceGetUUID")};
  if (PciInfo pci{}; call("nvmlDeviceGetPciInfo_v3", handle, &pci) == kSuccess) {
    device.pci_address = fmt::format("{:04x}:{:02x}:{:02x}.0", pci.domain, pci.bus, pci.device);
  }
  if (unsigned minor = 0; call("nvmlDeviceGetMinorNumber", handle, &minor) == kSuccess) device.minor = minor;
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
