// Stands in for libnvidia-ml.so.1. Variables, read at each nvmlInit_v2, describe the machine:
//
//   FAKE_NVML_GPUS    names in PCI order, separated by ";". "!15" is a GPU whose handle fails with
//                     status 15. Unset, the driver is not loaded.
//   FAKE_NVML_MINORS  their minor numbers, likewise; by default their indices
//   FAKE_NVML_MIG     the index of a GPU that is in MIG mode
//   FAKE_NVML_INIT    the status that nvmlInit_v2 returns
//
// GPU i is at 0000:(0x1a + i):00.0, and its UUID ends in i.
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace {

enum Status { kSuccess = 0, kUninitialised = 1, kInvalidArgument = 2, kTooSmall = 7, kDriverNotLoaded = 9 };

struct Device {
  unsigned index;
  unsigned minor;
  std::string name;
};

struct PciInfo {
  char legacy_bus_id[16];
  unsigned domain, bus, device, device_id, subsystem_id;
  char bus_id[32];
};

std::vector<Device> devices;
int sessions = 0;

std::vector<std::string> list_in(const char* variable) {
  std::vector<std::string> items;
  const char* text = std::getenv(variable);
  if (text == nullptr || *text == '\0') return items;
  for (items.emplace_back(); *text != '\0'; ++text) {
    if (*text == ';') {
      items.emplace_back();
    } else {
      items.back() += *text;
    }
  }
  return items;
}

int status_of_writing(int length, unsigned room) {
  return length < static_cast<int>(room) ? kSuccess : kTooSmall;
}

}  // namespace

extern "C" {

int nvmlInit_v2() {
  if (const char* status = std::getenv("FAKE_NVML_INIT")) return std::atoi(status);
  if (std::getenv("FAKE_NVML_GPUS") == nullptr) return kDriverNotLoaded;
  if (sessions++ > 0) return kSuccess;
  const auto names = list_in("FAKE_NVML_GPUS");
  const auto minors = list_in("FAKE_NVML_MINORS");
  for (unsigned i = 0; i < names.size(); ++i) {
    devices.push_back({i, i < minors.size() ? static_cast<unsigned>(std::stoi(minors[i])) : i, names[i]});
  }
  return kSuccess;
}

int nvmlShutdown() {
  if (sessions == 0) return kUninitialised;
  if (--sessions == 0) devices.clear();
  return kSuccess;
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = static_cast<unsigned>(devices.size());
  return sessions > 0 ? kSuccess : kUninitialised;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void** handle) {
  if (index >= devices.size()) return kInvalidArgument;
  if (devices[index].name.starts_with('!')) return std::stoi(devices[index].name.substr(1));
  *handle = &devices[index];
  return kSuccess;
}

int nvmlDeviceGetName(const Device* device, char* name, unsigned room) {
  return status_of_writing(std::snprintf(name, room, "%s", device->name.c_str()), room);
}

int nvmlDeviceGetUUID(const Device* device, char* uuid, unsigned room) {
  return status_of_writing(std::snprintf(uuid, room, "GPU-fa4e0000-0000-0000-0000-%012u", device->index),
                           room);
}

int nvmlDeviceGetPciInfo_v3(const Device* device, PciInfo* pci) {
  *pci = {.bus = 0x1A + device->index};
  std::snprintf(pci->bus_id, sizeof pci->bus_id, "00000000:%02X:00.0", pci->bus);
  return kSuccess;
}

int nvmlDeviceGetMinorNumber(const Device* device, unsigned* minor) {
  *minor = device->minor;
  return kSuccess;
}

int nvmlDeviceGetMigMode(const Device* device, unsigned* now, unsigned* pending) {
  const char* index = std::getenv("FAKE_NVML_MIG");
  *now = *pending = index != nullptr && index == std::to_string(device->index) ? 1 : 0;
  return kSuccess;
}

}  // extern "C"
