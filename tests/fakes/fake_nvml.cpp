// Stands in for libnvidia-ml.so.1. Variables, read at each nvmlInit_v2, describe the machine:
//
//   FAKE_NVML_GPUS    names in PCI order, separated by ";". "!15" is a GPU whose handle fails with
//                     status 15. Unset, the driver is not loaded.
//   FAKE_NVML_MINORS  their minor numbers, likewise; by default their indices
//   FAKE_NVML_MIG     the index of a GPU that is in MIG mode
//   FAKE_NVML_SLICES  the GiB of each of its instances, separated by ";"
//   FAKE_NVML_STATE   a file that is read at every call. Each of its lines is one of these:
//                       compute|graphics GPU[/SLOT] PID MIB   a process, on a card or on a MIG instance
//                       script GPU PHASE                      in place of its script
//                       gone GPU                              a new session no longer counts it
//   FAKE_NVML_INIT    the status that nvmlInit_v2 returns
//   FAKE_NVML_SCRIPT  what each GPU does, separated by ";". The last script serves the remaining GPUs.
//   FAKE_NVML_CLOCK   a file with the script's time in seconds: "12" stands still, and "12+" runs on from
//   when
//                     it was written. Without the file it is 0. Unset, time runs from nvmlInit_v2.
//
// A script is phases separated by ",", and the last goes on for ever. A phase has any of these words:
//
//   for=SECONDS  watts=W or watts=FROM..TO  busy=PERCENT  mib=USED  celsius=C  reasons=NVML_BITS
//   jitter=N     busy wanders by up to N
//   loop         after the last phase, return to this one
//   reset        the energy counter starts again
//   fail=STATUS, hang or crash, with only=NAME to spare the functions whose names lack NAME
//
// The energy counter is the exact integral of the watts. A P100 has none. GPU i is at 0000:(0x1a + i):00.0,
// its UUID ends in i, and its memory is the GB in its name, or 80.
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

namespace {

enum Status {
  kSuccess = 0,
  kUninitialised = 1,
  kInvalidArgument = 2,
  kNotSupported = 3,
  kNoPermission = 4,
  kNotFound = 6,
  kTooSmall = 7,
  kDriverNotLoaded = 9,
  kWrongVersion = 25,
};

using Big = unsigned long long;

constexpr Big kReservedBytes = Big{512} << 20;
constexpr double kJoulesAtStart = 123456;

struct Phase {
  double seconds = INFINITY;
  double watts = 70;
  double last_watts = 70;
  double busy = 0;
  double jitter = 0;
  double mib = 0;
  double celsius = 35;
  Big reasons = 0;
  int status = kSuccess;
  bool loops = false, resets = false, hangs = false, crashes = false;
  std::string only;

  double watts_after(double time) const {
    return watts + (last_watts - watts) * std::min(time / seconds, 1.0);
  }
  double joules_after(double time) const {
    const double ramp = std::min(time, seconds);
    return (watts + watts_after(ramp)) / 2 * ramp + last_watts * (time - ramp);
  }
};

struct Device {
  unsigned index;
  unsigned minor;
  std::string name;
  Big gibibytes = 80;
  std::vector<Phase> script;
  std::vector<Device> instances;
  int slot = -1;  // of a MIG instance
};

// Where a GPU is in its script.
struct Moment {
  const Phase* phase;
  double time, watts, joules;
};

struct Memory {
  Big total, free, used;
};

struct MemoryV2 {
  unsigned version;
  Big total, reserved, free, used;
};

struct PciInfo {
  char legacy_bus_id[16];
  unsigned domain, bus, device, device_id, subsystem_id;
  char bus_id[32];
};

std::vector<Device> devices;
int sessions = 0;
timespec started;

std::vector<std::string> split(const char* text, char separator) {
  std::vector<std::string> items;
  if (text == nullptr || *text == '\0') return items;
  for (items.emplace_back(); *text != '\0'; ++text) {
    if (*text == separator) {
      items.emplace_back();
    } else {
      items.back() += *text;
    }
  }
  return items;
}

std::vector<std::string> list_in(const char* variable) { return split(std::getenv(variable), ';'); }

// The rest of each line of the state that begins so.
std::vector<std::string> state_of(const std::string& start) {
  const char* path = std::getenv("FAKE_NVML_STATE");
  std::ifstream file{path != nullptr ? path : ""};
  std::vector<std::string> found;
  for (std::string line; std::getline(file, line);) {
    if ((line + " ").starts_with(start + " ")) found.push_back(line.substr(start.size()));
  }
  return found;
}

Phase parse_phase(const std::string& text) {
  Phase phase;
  for (const std::string& word : split(text.c_str(), ' ')) {
    const std::string key = word.substr(0, word.find('='));
    const std::string value = word.substr(word.find('=') + 1);
    const double number = std::atof(value.c_str());
    if (key == "for") phase.seconds = number;
    if (key == "watts") {
      const std::size_t dots = value.find("..");
      phase.watts = number;
      phase.last_watts = dots == std::string::npos ? number : std::atof(&value[dots + 2]);
    }
    if (key == "busy") phase.busy = number;
    if (key == "jitter") phase.jitter = number;
    if (key == "mib") phase.mib = number;
    if (key == "celsius") phase.celsius = number;
    if (key == "reasons") phase.reasons = std::stoull(value, nullptr, 0);
    if (key == "fail") phase.status = std::stoi(value);
    if (key == "only") phase.only = value;
    phase.loops |= key == "loop";
    phase.resets |= key == "reset";
    phase.hangs |= key == "hang";
    phase.crashes |= key == "crash";
  }
  return phase;
}

Device make_device(unsigned index, unsigned minor, const std::string& name) {
  Device device{index, minor, name};
  if (const std::size_t unit = name.find("GB"); unit != std::string::npos)
    device.gibibytes = std::stoull(name.substr(name.find_last_of(" -", unit) + 1));
  const auto scripts = list_in("FAKE_NVML_SCRIPT");
  const std::string script = scripts.empty() ? "" : scripts[std::min<std::size_t>(index, scripts.size() - 1)];
  for (const std::string& phase : split(script.c_str(), ',')) device.script.push_back(parse_phase(phase));
  if (device.script.empty()) device.script.emplace_back();

  const char* mig = std::getenv("FAKE_NVML_MIG");
  if (mig == nullptr || mig != std::to_string(index)) return device;
  for (const std::string& size : list_in("FAKE_NVML_SLICES")) {
    const int slot = static_cast<int>(device.instances.size());
    device.instances.push_back({index, minor, name, std::stoull(size), device.script, {}, slot});
    const Big sevenths = std::max<Big>(1, std::stoull(size) * 7 / device.gibibytes);
    device.instances.back()
        .name.append(" MIG ")
        .append(std::to_string(sevenths))
        .append("g.")
        .append(size)
        .append("gb");
  }
  return device;
}

double seconds_since(const timespec& then) {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return static_cast<double>(now.tv_sec - then.tv_sec) +
         static_cast<double>(now.tv_nsec - then.tv_nsec) / 1e9;
}

double script_time() {
  const char* path = std::getenv("FAKE_NVML_CLOCK");
  if (path == nullptr) return seconds_since(started);
  std::FILE* file = std::fopen(path, "re");
  if (file == nullptr) return 0;
  double time = 0;
  char sign = 0;
  struct stat status {};
  if (std::fscanf(file, "%lf%c", &time, &sign) == 2 && sign == '+' && fstat(fileno(file), &status) == 0)
    time += seconds_since(status.st_mtim);
  std::fclose(file);
  return time;
}

Moment moment_of(const Device& device) {
  const std::vector<Phase>& script = device.script;
  const auto loop = std::ranges::find(script, true, &Phase::loops);
  const double time = script_time();
  double left = time;
  double joules = kJoulesAtStart;
  for (auto phase = script.begin();; phase = phase + 1 == script.end() ? loop : phase + 1) {
    if (phase->resets) joules = 1;
    if (left < phase->seconds || (phase + 1 == script.end() && loop == script.end()))
      return {&*phase, time, phase->watts_after(left), joules + phase->joules_after(left)};
    joules += phase->joules_after(phase->seconds);
    left -= phase->seconds;
  }
}

// Plays the script's fault, if it has one for this function, or else calls `give`.
template <class Give>
int answer(const Device* device, const char* function, Give give) {
  for (;; usleep(10'000)) {
    Moment now = moment_of(*device);
    Phase stated;
    for (const std::string& phase : state_of("script " + std::to_string(device->index)))
      now.phase = &(stated = parse_phase(phase));
    const bool is_spared = std::strstr(function, now.phase->only.c_str()) == nullptr;
    if (!is_spared && now.phase->crashes) {
      std::signal(SIGABRT, SIG_DFL);  // or a sanitizer would report it
      std::abort();
    }
    if (!is_spared && now.phase->hangs) continue;
    if (!is_spared && now.phase->status != kSuccess) return now.phase->status;
    give(now);
    return kSuccess;
  }
}

struct ProcessInfo {
  unsigned pid;
  Big bytes;
  unsigned gpu_instance, compute_instance;
};

int list_processes(const Device* device, const char* function, std::string kind, unsigned* count,
                   ProcessInfo* into) {
  if (!device->instances.empty()) return kNoPermission;
  if (const int status = answer(device, function, [](const Moment&) {}); status != kSuccess) return status;
  kind += ' ' + std::to_string(device->index) + (device->slot < 0 ? "" : '/' + std::to_string(device->slot));
  const auto lines = state_of(kind);
  if (std::exchange(*count, lines.size()) < lines.size()) return kTooSmall;
  for (const std::string& line : lines) {
    const auto fields = split(line.c_str() + 1, ' ');
    *into++ = {static_cast<unsigned>(std::stoul(fields.at(0))), std::stoull(fields.at(1)) << 20, ~0U, ~0U};
  }
  return kSuccess;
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
    if (state_of("gone " + std::to_string(i)).empty())
      devices.push_back(make_device(i, i < minors.size() ? std::stoi(minors[i]) : i, names[i]));
  }
  clock_gettime(CLOCK_REALTIME, &started);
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
  const char* kind = device->slot < 0 ? "GPU" : "MIG";
  return status_of_writing(
      std::snprintf(uuid, room, "%s-fa4e0000-0000-0000-%04d-%012u", kind, device->slot + 1, device->index),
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

int nvmlDeviceGetMaxMigDeviceCount(const Device* /*device*/, unsigned* count) {
  *count = 7;
  return kSuccess;
}

int nvmlDeviceGetMigDeviceHandleByIndex(Device* device, unsigned slot, void** handle) {
  if (slot >= device->instances.size()) return kNotFound;
  *handle = &device->instances[slot];
  return kSuccess;
}

int nvmlDeviceGetGpuInstanceId(const Device* device, unsigned* id) {
  *id = device->slot + 1;
  return kSuccess;
}

int nvmlDeviceGetComputeInstanceId(const Device* /*device*/, unsigned* id) {
  *id = 0;
  return kSuccess;
}

int nvmlDeviceGetUtilizationRates(const Device* device, unsigned* rates) {
  if (device->slot >= 0 || !device->instances.empty()) return kNotSupported;
  return answer(device, __func__, [&](const Moment& now) {
    const double wander = std::sin(now.time * 12.9898 + device->index) * std::sin(now.time * 3.7);
    rates[0] = std::lround(std::clamp(now.phase->busy + now.phase->jitter * wander, 0.0, 100.0));
    rates[1] = rates[0] / 2;
  });
}

int nvmlDeviceGetMemoryInfo(const Device* device, Memory* memory) {
  if (!device->instances.empty()) return kNoPermission;
  return answer(device, __func__, [&](const Moment& now) {
    const Big used = (static_cast<Big>(now.phase->mib) << 20) + kReservedBytes;
    *memory = {device->gibibytes << 30, (device->gibibytes << 30) - used, used};
  });
}

int nvmlDeviceGetMemoryInfo_v2(const Device* device, MemoryV2* memory) {
  if (memory->version != (2U << 24 | sizeof *memory)) return kWrongVersion;
  if (!device->instances.empty()) return kNoPermission;
  return answer(device, __func__, [&](const Moment& now) {
    const Big total = device->gibibytes << 30;
    const Big used = static_cast<Big>(now.phase->mib) << 20;
    *memory = {memory->version, total, kReservedBytes, total - kReservedBytes - used, used};
  });
}

int nvmlDeviceGetComputeRunningProcesses_v2(const Device* device, unsigned* count, ProcessInfo* processes) {
  return list_processes(device, __func__, "compute", count, processes);
}

int nvmlDeviceGetGraphicsRunningProcesses_v2(const Device* device, unsigned* count, ProcessInfo* processes) {
  return list_processes(device, __func__, "graphics", count, processes);
}

int nvmlDeviceGetPowerUsage(const Device* device, unsigned* milliwatts) {
  if (device->slot >= 0) return kNotSupported;
  return answer(device, __func__, [&](const Moment& now) { *milliwatts = std::lround(now.watts * 1000); });
}

int nvmlDeviceGetEnforcedPowerLimit(const Device* device, unsigned* milliwatts) {
  const bool is_hopper = device->name.find("H100") != std::string::npos;
  return answer(device, __func__, [&](const Moment&) { *milliwatts = is_hopper ? 700'000 : 400'000; });
}

int nvmlDeviceGetTotalEnergyConsumption(const Device* device, Big* millijoules) {
  if (device->slot >= 0 || device->name.find("P100") != std::string::npos) return kNotSupported;
  return answer(device, __func__, [&](const Moment& now) { *millijoules = std::llround(now.joules * 1000); });
}

int nvmlDeviceGetTemperature(const Device* device, int /*sensor*/, unsigned* celsius) {
  return answer(device, __func__, [&](const Moment& now) { *celsius = std::lround(now.phase->celsius); });
}

int nvmlDeviceGetCurrentClocksEventReasons(const Device* device, Big* reasons) {
  return answer(device, __func__, [&](const Moment& now) { *reasons = now.phase->reasons; });
}

int nvmlDeviceGetCurrentClocksThrottleReasons(const Device* device, Big* reasons) {
  return answer(device, __func__, [&](const Moment& now) { *reasons = now.phase->reasons; });
}

}  // extern "C"
