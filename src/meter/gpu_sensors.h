// The sensors of a job's GPUs: nvidia_sensors.cpp, amd_sensors.cpp, and what they share.
#pragma once

#include <cmath>

#include "meter/probe.h"
#include "meter/sensors.h"
#include "meter/visible_gpus.h"

namespace stoker {

// Absent when the job can have no GPU of that make. The plan must outlive the search.
std::optional<SensorSearch> nvidia_search(const SensorPlan& plan);
std::optional<SensorSearch> amd_search(const SensorPlan& plan);

enum class Vendor { Nvidia, Amd };

inline constexpr const char* kNvidiaRemedy = "See what nvidia-smi says, and look for Xid in dmesg.";
inline constexpr const char* kAmdRemedy = "See what amd-smi says, and look for amdgpu in dmesg.";
inline constexpr const char* kNoMeter = "it reports neither energy nor power";

bool is_made_by(const Gpu& gpu, Vendor vendor);
bool may_have(const SensorPlan& plan, Vendor vendor);

// Which of a vendor's GPUs the job has, and under which key: for one that it was given, its position there.
struct HeldSensor {
  int key = 0;
  std::size_t candidate = 0;
};
std::vector<HeldSensor> choose(const SensorPlan& plan, Vendor vendor, std::span<const NameableGpu> candidates,
                               Observations& out);

std::string sensor_name(std::string_view model, std::string_view pci_address);
void remark_on(Observations& out, const Strings& notes);

template <class T>
std::optional<std::int64_t> scaled(std::optional<T> value, double factor) {
  return value ? std::optional<std::int64_t>{std::llround(static_cast<double>(*value) * factor)}
               : std::nullopt;
}

}  // namespace stoker
