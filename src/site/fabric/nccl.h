// NCCL or RCCL, which have the same functions under the same names.
#pragma once

#include "site/fabric/collective.h"
#include "site/fabric/gpu_runtime.h"

namespace stoker::fabric {

class Nccl {
 public:
  // The one that goes with the runtime.
  static Result<Nccl> load(GpuRuntime runtime);

  GpuRuntime& runtime() { return runtime_; }
  // "NCCL 2.30.7"
  std::string title() const;
  // In hexadecimal. The process that makes it must be among those that join.
  Result<std::string> make_id() const;
  // With a rank on each device from the first on. It waits for all the others, and must not outlive us.
  Result<std::unique_ptr<Collective>> join(const std::string& id, Share share, int first_device,
                                           std::size_t most_elements);

 private:
  class Communicators;

  Result<> check(std::string_view function, int status) const;
  template <class... Args>
  Result<> invoke(const char* function, Args... args) const;

  GpuRuntime runtime_;
  SharedLibrary library_;
};

}  // namespace stoker::fabric
