// NVIDIA's management library, loaded on first use. Its header is not ours to ship, so the little of its
// ABI that we need is declared in nvml.cpp.
#pragma once

#include "base/text.h"

namespace stoker {

// A session with the driver. Without the library or the driver, it has no devices.
class Nvml {
 public:
  struct Device {
    int index = 0;  // PCI order, which CUDA follows under CUDA_DEVICE_ORDER=PCI_BUS_ID
    void* handle = nullptr;
    // Any of these may be unknown.
    std::string name;
    std::string uuid;
    std::string pci_address;   // as sysfs writes it: 0000:3b:00.0
    std::optional<int> minor;  // the N of /dev/nvidiaN
  };

  Nvml();
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml();

  // Those that answer. One that does not leaves a gap in the indices.
  const std::vector<Device>& devices() const { return devices_; }
  // Faults that a user should hear of, each with its next step.
  const Strings& warnings() const { return warnings_; }

 private:
  // NVML's status. A function that this driver lacks has a status too.
  template <class... Args>
  int call(const char* function, Args... args) const;
  Device describe(int index, void* handle) const;
  void diagnose(std::string_view subject, int status);

  void* library_ = nullptr;
  bool is_initialised_ = false;
  std::vector<Device> devices_;
  Strings warnings_;
};

}  // namespace stoker
