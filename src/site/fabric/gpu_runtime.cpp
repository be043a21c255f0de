#include "site/fabric/gpu_runtime.h"

#include <array>

namespace stoker::fabric {

Result<std::optional<SharedLibrary>> SharedLibrary::load(const std::string& file) {
  SharedLibrary library;
  library.handle_ = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  library.file_ = file;
  if (library.handle_ != nullptr) return library;
  const std::string_view said = dlerror();
  if (said.starts_with(file + ": cannot open")) return std::nullopt;
  return fail("cannot load {}: {}", file, said);
}

std::string GpuRuntime::name_of(std::string_view function) const {
  return fmt::format("{}{}", api_ == Api::Cuda ? "cuda" : api_ == Api::Hip ? "hip" : "cu", function);
}

Failure GpuRuntime::failure_of(const std::string& function, int status) const {
  if (status == SharedLibrary::kNoSuchFunction) return fail("{} has no {}", library_.file(), function);
  const char* text = nullptr;
  if (api_ == Api::CudaDriver) {
    library_.call("cuGetErrorString", status, &text);
  } else if (void* describe_error = library_.find(name_of("GetErrorString"))) {
    text = reinterpret_cast<const char* (*)(int)>(describe_error)(status);
  }
  return fail("{}: {} (error {})", function, text != nullptr ? text : "failed", status);
}

template <class... Args>
Result<> GpuRuntime::invoke(std::string_view function, Args... args) const {
  const std::string name = name_of(function);
  if (const int status = library_.call(name, args...); status != 0) return failure_of(name, status);
  return {};
}

Result<std::optional<GpuRuntime>> GpuRuntime::open(Api api, const std::string& file) {
  const auto library = TRY(SharedLibrary::load(file));
  if (!library) return std::nullopt;
  GpuRuntime runtime;
  runtime.library_ = *library;
  runtime.api_ = api;
  if (api == Api::CudaDriver) TRY(runtime.invoke("Init", 0U));
  TRY(runtime.invoke(api == Api::CudaDriver ? "DeviceGetCount" : "GetDeviceCount", &runtime.count_));
  if (runtime.count_ <= 0) return fail("{} sees no GPU", file);
  return runtime;
}

// Each version is tried, since the newest that is installed may be too new for the driver.
Result<GpuRuntime> GpuRuntime::open() {
  Strings troubles;
  for (const auto& [api, files] :
       {std::pair{Api::Cuda, "libcudart.so.13 libcudart.so.12 libcudart.so.11.0 libcudart.so"},
        {Api::CudaDriver, "libcuda.so.1"},
        {Api::Hip, "libamdhip64.so.7 libamdhip64.so.6 libamdhip64.so.5 libamdhip64.so"}}) {
    std::string trouble = "the loader finds no " + words(files).back();
    for (const std::string& file : words(files)) {
      const auto runtime = open(api, file);
      if (runtime && *runtime) return **runtime;
      if (!runtime) trouble = runtime.error().message;
    }
    troubles.push_back(trouble);
  }
  return fail("{}", join(troubles, "; "));
}

Result<> GpuRuntime::select(int device) {
  selected_ = device;
  if (api_ != Api::CudaDriver) return invoke("SetDevice", device);
  TRY(invoke("DeviceGet", &selected_, device));
  void*& context = contexts_[device];
  if (context == nullptr) TRY(invoke("DevicePrimaryCtxRetain", &context, selected_));
  return invoke("CtxSetCurrent", context);
}

Result<GpuFacts> GpuRuntime::describe() const {
  constexpr int kLongestName = 255;
  // Every version of the properties begins with the name, and is a fraction of this size.
  alignas(16) std::array<char, 16384> properties{};
  std::ignore = api_ == Api::CudaDriver ? invoke("DeviceGetName", properties.data(), kLongestName, selected_)
                                        : invoke("GetDeviceProperties", properties.data(), selected_);
  properties[kLongestName] = '\0';
  std::array<char, kLongestName + 1> bus{};
  std::ignore = invoke("DeviceGetPCIBusId", bus.data(), kLongestName, selected_);
  std::size_t free = 0;
  std::size_t total = 0;
  TRY(invoke(api_ == Api::CudaDriver ? "MemGetInfo_v2" : "MemGetInfo", &free, &total));
  return GpuFacts{bus.data(), properties.data(), static_cast<std::int64_t>(free)};
}

Result<float*> GpuRuntime::allocate(std::size_t elements) const {
  void* memory = nullptr;
  TRY(invoke(api_ == Api::CudaDriver ? "MemAlloc_v2" : "Malloc", &memory, elements * sizeof(float)));
  return static_cast<float*>(memory);
}

Result<void*> GpuRuntime::make_stream() const {
  void* stream = nullptr;
  TRY(api_ == Api::CudaDriver ? invoke("StreamCreate", &stream, 0U) : invoke("StreamCreate", &stream));
  return stream;
}

Result<> GpuRuntime::upload(float* to, std::span<const float> values) const {
  constexpr int kToDevice = 1;
  if (api_ == Api::CudaDriver) return invoke("MemcpyHtoD_v2", to, values.data(), values.size_bytes());
  return invoke("Memcpy", to, values.data(), values.size_bytes(), kToDevice);
}

Result<> GpuRuntime::download(std::span<float> values, const float* from) const {
  constexpr int kToHost = 2;
  if (api_ == Api::CudaDriver) return invoke("MemcpyDtoH_v2", values.data(), from, values.size_bytes());
  return invoke("Memcpy", values.data(), from, values.size_bytes(), kToHost);
}

Result<> GpuRuntime::synchronise(void* stream) const { return invoke("StreamSynchronize", stream); }

}  // namespace stoker::fabric
