// Stands in for CUDA's runtime, for its driver (FAKE_DRIVER) or for HIP (FAKE_HIP), with host memory for the
// GPU's. It has the GPUs that CUDA_VISIBLE_DEVICES or ROCR_VISIBLE_DEVICES lists.
//
//   FAKE_GPU_MODEL   their name
//   FAKE_GPU_MIB     the memory of each (48)
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <memory>

#include "fake_gpu.h"

namespace {

constexpr int kInvalidValue = 1;
constexpr int kOutOfMemory = 2;
constexpr int kNoDevice = 100;

#ifdef FAKE_HIP
constexpr const char* kVisible = "ROCR_VISIBLE_DEVICES";
#else
constexpr const char* kVisible = "CUDA_VISIBLE_DEVICES";
#endif

std::vector<int> visible() {
  std::vector<int> numbers;
  const std::string list = fake::setting(kVisible);
  for (std::size_t at = 0; at < list.size(); at = std::min(list.find(',', at), list.size()) + 1)
    numbers.push_back(std::atoi(list.c_str() + at));
  return numbers;
}

bool is_device(int device) { return device >= 0 && device < static_cast<int>(visible().size()); }

std::size_t memory_bytes() { return std::stoul(fake::setting("FAKE_GPU_MIB", "48")) << 20; }

int count_devices(int* count) {
  *count = static_cast<int>(visible().size());
  return *count > 0 ? 0 : kNoDevice;
}

int name_device(char* name, int size, int device) {
  std::snprintf(name, size, "%s", fake::setting("FAKE_GPU_MODEL", "Fake GPU").c_str());
  return is_device(device) ? 0 : kInvalidValue;
}

int name_bus(char* bus, int size, int device) {
  if (!is_device(device)) return kInvalidValue;
  std::snprintf(bus, size, "0000:%02x:00.0", 0x10 + visible()[device]);
  return 0;
}

int measure_memory(std::size_t* free, std::size_t* total) {
  *free = *total = memory_bytes();
  return 0;
}

int allocate(void** memory, std::size_t bytes) {
  *memory = bytes <= memory_bytes() / 2 ? std::malloc(bytes) : nullptr;
  return *memory != nullptr ? 0 : kOutOfMemory;
}

int copy(void* to, const void* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
  return 0;
}

int make_stream(fake::Stream** stream) {
  *stream = std::make_unique<fake::Stream>().release();
  return 0;
}

int synchronise(fake::Stream* stream) {
  stream->deliver();
  if (void* advance = dlsym(RTLD_DEFAULT, "fake_clock_advance")) {
    reinterpret_cast<void (*)(std::int64_t)>(advance)(stream->owed_nanoseconds);
  } else {
    usleep(stream->owed_nanoseconds / 1000);
  }
  stream->owed_nanoseconds = 0;
  return 0;
}

const char* describe(int status) { return status == kNoDevice ? "no device is detected" : "fake error"; }

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the vendors' names
extern "C" {
#ifdef FAKE_DRIVER
int cuInit(unsigned) { return visible().empty() ? kNoDevice : 0; }
int cuDeviceGetCount(int* count) { return count_devices(count); }
int cuDeviceGet(int* device, int ordinal) { return is_device(*device = ordinal) ? 0 : kInvalidValue; }
int cuDevicePrimaryCtxRetain(const void** context, int device) {
  *context = kVisible;
  return is_device(device) ? 0 : kInvalidValue;
}
int cuCtxSetCurrent(const void* context) { return context == kVisible ? 0 : kInvalidValue; }
int cuDeviceGetName(char* name, int size, int device) { return name_device(name, size, device); }
int cuDeviceGetPCIBusId(char* bus, int size, int device) { return name_bus(bus, size, device); }
int cuMemGetInfo_v2(std::size_t* free, std::size_t* total) { return measure_memory(free, total); }
int cuMemAlloc_v2(void** memory, std::size_t bytes) { return allocate(memory, bytes); }
int cuMemcpyHtoD_v2(void* to, const void* from, std::size_t bytes) { return copy(to, from, bytes); }
int cuMemcpyDtoH_v2(void* to, const void* from, std::size_t bytes) { return copy(to, from, bytes); }
int cuStreamCreate(fake::Stream** stream, unsigned flags) {
  return flags == 0 ? make_stream(stream) : kInvalidValue;
}
int cuStreamSynchronize(fake::Stream* stream) { return synchronise(stream); }
int cuGetErrorString(int status, const char** text) {
  *text = describe(status);
  return 0;
}
#else
#ifdef FAKE_HIP
#define API(name) hip##name
#else
#define API(name) cuda##name
#endif
int API(GetDeviceCount)(int* count) { return count_devices(count); }
int API(SetDevice)(int device) { return is_device(device) ? 0 : kInvalidValue; }
int API(GetDeviceProperties)(char* properties, int device) { return name_device(properties, 256, device); }
int API(DeviceGetPCIBusId)(char* bus, int size, int device) { return name_bus(bus, size, device); }
int API(MemGetInfo)(std::size_t* free, std::size_t* total) { return measure_memory(free, total); }
int API(Malloc)(void** memory, std::size_t bytes) { return allocate(memory, bytes); }
int API(Memcpy)(void* to, const void* from, std::size_t bytes, int kind) {
  return kind == 1 || kind == 2 ? copy(to, from, bytes) : kInvalidValue;
}
int API(StreamCreate)(fake::Stream** stream) { return make_stream(stream); }
int API(StreamSynchronize)(fake::Stream* stream) { return synchronise(stream); }
const char* API(GetErrorString)(int status) { return describe(status); }
#endif
}
// NOLINTEND(readability-identifier-naming)
