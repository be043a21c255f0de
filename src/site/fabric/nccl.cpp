#include "site/fabric/nccl.h"

#include <array>

namespace stoker::fabric {
namespace {

// It is passed by value.
struct UniqueId {
  std::array<unsigned char, 128> bytes{};
};

constexpr int kFloatType = 7;
constexpr int kSumOperation = 0;

}  // namespace

Result<> Nccl::check(std::string_view function, int status) const {
  if (status == 0) return {};
  if (status == SharedLibrary::kNoSuchFunction) return fail("{} has no {}", library_.file(), function);
  const auto describe_error = reinterpret_cast<const char* (*)(int)>(library_.find("ncclGetErrorString"));
  return fail("{}: {} (error {})", function, describe_error != nullptr ? describe_error(status) : "failed",
              status);
}

template <class... Args>
Result<> Nccl::invoke(const char* function, Args... args) const {
  return check(function, library_.call(function, args...));
}

class Nccl::Communicators final : public Collective {
 public:
  explicit Communicators(Nccl& nccl) : nccl_(nccl), runtime_(nccl.runtime_) {}
  ~Communicators() override {
    for (const Device& device : devices_) {
      if (device.communicator != nullptr) std::ignore = nccl_.invoke("ncclCommDestroy", device.communicator);
    }
  }

  Result<> connect(const UniqueId& id, Share share, int first_device, std::size_t most_elements) {
    if (all_reduce_ == nullptr) return nccl_.check("ncclAllReduce", SharedLibrary::kNoSuchFunction);
    for (int number = first_device; number < first_device + share.count; ++number) {
      TRY(runtime_.select(number));
      Device& device = devices_.emplace_back(Device{number});
      device.input = TRY(runtime_.allocate(most_elements));
      device.output = TRY(runtime_.allocate(most_elements));
      device.stream = TRY(runtime_.make_stream());
    }
    return on_each_device([&](Device& device) -> Result<> {
      TRY(runtime_.select(device.number));
      return nccl_.invoke("ncclCommInitRank", &device.communicator, share.world, id,
                          share.first + device.number - first_device);
    });
  }

  Result<> write(int local, Buffer buffer, std::size_t offset, std::span<const float> values) override {
    TRY(runtime_.select(devices_[local].number));
    return runtime_.upload(devices_[local].at(buffer) + offset, values);
  }

  Result<> read_output(int local, std::size_t offset, std::span<float> values) override {
    TRY(runtime_.select(devices_[local].number));
    return runtime_.download(values, devices_[local].output + offset);
  }

  Result<> start(Buffer from, std::size_t elements) override {
    return on_each_device([&](Device& device) {
      return nccl_.check("ncclAllReduce", all_reduce_(device.at(from), device.output, elements, kFloatType,
                                                      kSumOperation, device.communicator, device.stream));
    });
  }

  Result<> finish() override {
    for (const Device& device : devices_) {
      if (devices_.size() > 1) TRY(runtime_.select(device.number));
      TRY(runtime_.synchronise(device.stream));
    }
    return {};
  }

 private:
  using AllReduce = int (*)(const void*, void*, std::size_t, int, int, void*, void*);

  struct Device {
    int number = 0;
    float* input = nullptr;
    float* output = nullptr;
    void* stream = nullptr;
    void* communicator = nullptr;

    float* at(Buffer buffer) const { return buffer == Buffer::Input ? input : output; }
  };

  // Outside a group, the call for the first device would wait for that for the second.
  template <class Action>
  Result<> on_each_device(const Action& action) {
    if (devices_.size() == 1) return action(devices_.front());
    TRY(nccl_.invoke("ncclGroupStart"));
    for (Device& device : devices_) TRY(action(device));
    return nccl_.invoke("ncclGroupEnd");
  }

  const Nccl& nccl_;
  GpuRuntime& runtime_;
  AllReduce all_reduce_ = reinterpret_cast<AllReduce>(nccl_.library_.find("ncclAllReduce"));
  std::vector<Device> devices_;
};

Result<Nccl> Nccl::load(GpuRuntime runtime) {
  const bool is_amd = runtime.is_amd();
  const std::string file = is_amd ? "librccl.so.1" : "libnccl.so.2";
  auto library = TRY(SharedLibrary::load(file));
  if (!library) library = TRY(SharedLibrary::load(is_amd ? "librccl.so" : "libnccl.so"));
  if (!library) {
    return fail("the loader finds no {}. Install {}, or add its folder to LD_LIBRARY_PATH", file,
                is_amd ? "RCCL (the package rccl, often in /opt/rocm/lib)" : "NCCL (the package libnccl2)");
  }
  Nccl nccl;
  nccl.runtime_ = std::move(runtime);
  nccl.library_ = *std::move(library);
  return nccl;
}

std::string Nccl::title() const {
  const char* name = runtime_.is_amd() ? "RCCL" : "NCCL";
  int version = 0;
  if (!invoke("ncclGetVersion", &version)) return name;
  const int major = version < 10'000 ? 1000 : 10'000;  // it grew a digit in 2.9
  return fmt::format("{} {}.{}.{}", name, version / major, version % major / 100, version % 100);
}

Result<std::string> Nccl::make_id() const {
  UniqueId id;
  TRY(invoke("ncclGetUniqueId", &id));
  std::string text;
  for (const unsigned char byte : id.bytes) text += fmt::format("{:02x}", byte);
  return text;
}

Result<std::unique_ptr<Collective>> Nccl::join(const std::string& id, Share share, int first_device,
                                               std::size_t most_elements) {
  UniqueId unique;
  if (id.size() != 2 * unique.bytes.size()) return fail("\"{}\" is not an id of NCCL's", id);
  for (std::size_t i = 0; i < unique.bytes.size(); ++i)
    std::from_chars(id.data() + 2 * i, id.data() + 2 * i + 2, unique.bytes[i], 16);
  auto communicators = std::make_unique<Communicators>(*this);
  TRY(communicators->connect(unique, share, first_device, most_elements));
  return std::unique_ptr<Collective>{std::move(communicators)};
}

}  // namespace stoker::fabric
