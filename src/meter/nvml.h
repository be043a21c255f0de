// NVIDIA's management library, loaded on first use. Its header is not ours to ship, so the little of its
// ABI that we need is declared in nvml.cpp.
#pragma once

#include "model/recording.h"

namespace stoker {

// A session with the driver. Without the library or the driver, it has no devices.
class Nvml {
 public:
  // A MIG instance.
  struct Instance {
    void* handle = nullptr;
    std::string uuid;
    std::string old_id;  // as drivers before 470 name it: MIG-GPU-.../1/0
    std::string name;
    std::optional<std::int64_t> memory_bytes;
    std::string profile;  // 1g.10gb
    unsigned gpu_id = 0;
    unsigned compute_id = 0;
  };

  struct Device {
    int index = 0;  // PCI order, which CUDA follows under CUDA_DEVICE_ORDER=PCI_BUS_ID
    void* handle = nullptr;
    // Any of these may be unknown.
    std::string name;
    std::string uuid;
    std::string pci_address;   // as sysfs writes it: 0000:3b:00.0
    std::optional<int> minor;  // the N of /dev/nvidiaN
    int cuda_index = 0;        // CUDA does not count the GPUs that this process is denied
    bool is_split = false;     // by MIG
    std::vector<Instance> instances;
  };

  struct Memory {
    std::int64_t total = 0;
    std::int64_t used = 0;
  };

  struct Process {
    pid_t pid = 0;
    std::optional<std::int64_t> memory_bytes;
    bool draws = false;  // as well
  };

  struct Occupants {
    std::vector<Process> processes;    // that compute; none where the driver does not say
    std::optional<std::string> fault;  // one that makes the GPU useless
  };

  // Whatever the GPU and the driver can tell. Each call that fails costs its own field.
  struct Reading {
    std::optional<std::int64_t> utilization_percent;
    std::optional<Memory> memory;
    std::optional<std::int64_t> celsius;
    std::optional<std::int64_t> throttles;
    std::optional<std::int64_t> limit_milliwatts;
    std::optional<std::int64_t> milliwatts;
    std::optional<std::int64_t> millijoules;  // since the driver was loaded
    std::optional<std::string> fault;         // a failure other than "this GPU has no such thing"
  };

  Nvml();
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml();

  // Those that answer. One that does not leaves a gap in the indices.
  const std::vector<Device>& devices() const { return devices_; }
  // Faults that a user should hear of, each with its next step.
  const Strings& warnings() const { return warnings_; }
  // Of the GPUs that are too broken to be among the devices.
  const Strings& losses() const { return losses_; }
  bool has_driver() const { return has_driver_; }

  // These may be called from several threads at once.
  // `handle` is the card's, or that of one of its instances.
  Occupants occupants(const Device& card, void* handle) const;
  std::string process_name(pid_t pid) const;
  std::optional<Memory> memory(void* handle) const;
  Reading read(const Device& device) const;
  // Only the power and the energy.
  Reading read_meter(const Device& device) const;

 private:
  // NVML's status. A function that this driver lacks has a status too.
  template <class... Args>
  int call(const char* function, Args... args) const;
  template <class T, class... Args>
  std::optional<T> query(Reading& reading, const char* function, Args... args) const;
  std::string text(const char* function, void* handle) const;
  void add_meter(Reading& reading, void* handle) const;
  int list_processes(std::string_view kind, void* handle, std::vector<Process>& into) const;
  std::vector<Instance> instances(const Device& device) const;
  std::string profile_of(const Instance& instance) const;
  Device describe(int index, void* handle) const;
  void diagnose(std::string_view subject, int status);

  void* library_ = nullptr;
  bool is_initialised_ = false;
  std::vector<Device> devices_;
  bool has_driver_ = false;
  Strings warnings_;
  Strings losses_;
};

}  // namespace stoker
