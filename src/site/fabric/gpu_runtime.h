// The little of CUDA or HIP that an all-reduce needs, loaded on first use. Their headers are not ours to
// ship, so the calls are declared where they are made. Nothing here is ever freed: a process of its own runs
// each test.
#pragma once

#include <dlfcn.h>

#include <map>

#include "base/result.h"
#include "base/text.h"

namespace stoker::fabric {

class SharedLibrary {
 public:
  static constexpr int kNoSuchFunction = -1;

  // Absent if the loader finds none. An error if it is there and cannot be used.
  static Result<std::optional<SharedLibrary>> load(const std::string& file);

  const std::string& file() const { return file_; }
  void* find(const std::string& function) const { return dlsym(handle_, function.c_str()); }

  // The arguments' types must be exactly the function's.
  template <class... Args>
  int call(const std::string& function, Args... args) const {
    void* address = find(function);
    return address == nullptr ? kNoSuchFunction : reinterpret_cast<int (*)(Args...)>(address)(args...);
  }

 private:
  void* handle_ = nullptr;
  std::string file_;
};

struct GpuFacts {
  std::string bus;  // either may be unknown
  std::string model;
  std::int64_t free_bytes = 0;
};

class GpuRuntime {
 public:
  // The first that has a GPU. The error says what each lacked.
  static Result<GpuRuntime> open();

  bool is_amd() const { return api_ == Api::Hip; }
  int device_count() const { return count_; }

  Result<> select(int device);
  // These act on the selected one.
  Result<GpuFacts> describe() const;
  Result<float*> allocate(std::size_t elements) const;
  Result<void*> make_stream() const;
  Result<> upload(float* to, std::span<const float> values) const;
  Result<> download(std::span<float> values, const float* from) const;
  Result<> synchronise(void* stream) const;

 private:
  // NCCL has CUDA's runtime built in, so a machine may have only the driver's library.
  enum class Api { Cuda, CudaDriver, Hip };

  static Result<std::optional<GpuRuntime>> open(Api api, const std::string& file);
  std::string name_of(std::string_view function) const;
  Failure failure_of(const std::string& function, int status) const;
  template <class... Args>
  Result<> invoke(std::string_view function, Args... args) const;

  SharedLibrary library_;
  Api api_ = Api::Cuda;
  int count_ = 0;
  int selected_ = 0;
  std::map<int, void*> contexts_;  // of the driver's interface
};

}  // namespace stoker::fabric
