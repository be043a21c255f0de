// What a meter writes down. A recording has a file for each node, and a file is a series of entries.
//
// Times count from the node's `started`. Counters run from the first reading on, so a sample that is missing
// loses detail and no energy.
#pragma once

#include <sys/types.h>

#include <variant>

#include "base/exit_status.h"
#include "base/text.h"
#include "model/energy.h"
#include "model/units.h"

namespace stoker {

// The first entry.
struct RecordedNode {
  std::string name;
  bool is_virtual = false;
  Time started;
  Millis interval{0};  // between samples, after the first minute
  // When they are not held, these are what the command could reach, and others may use them too.
  int cpus = 0;
  std::int64_t memory_bytes = 0;
  bool is_held = false;
  std::string cpu_model;
  std::string system;  // kernel and architecture
  // For a recording that is read without its job.
  JobId job = 0;
  std::string job_name;
  std::string user;
};

// Of all the job's processes on the node.
struct ProcessSample {
  Millis at{0};
  Millis user_cpu{0};
  Millis system_cpu{0};
  std::int64_t memory_bytes = 0;  // now, with shared pages counted once
  std::int64_t read_bytes = 0;
  std::int64_t written_bytes = 0;
};

// Comes before the GPU's samples.
struct RecordedGpu {
  int number = 0;  // among the job's GPUs on this node, from 0
  std::string uuid;
  std::string model;
  std::string pci_address;
  std::optional<std::int64_t> memory_bytes;
  std::optional<std::int64_t> power_limit_milliwatts;
  // The dies of a module and the partitions of a card share a power meter. Each gets a share, and the shares
  // of all its parts add up to it.
  std::string meter;
  int meter_parts = 1;
  int partition = 0;  // tells apart those of one card, which have the same UUID and address
};

// Why a GPU's clocks are held down. The numbers are stored.
enum Throttle : std::uint8_t {
  kThrottlePowerCap = 1,  // normal under full load
  kThrottleHeat = 2,
  kThrottleHardware = 4,  // a power brake, or a slowdown of unnamed cause
};

struct GpuSample {
  int number = 0;
  Millis at{0};
  std::optional<std::int64_t> utilization_percent;
  std::optional<std::int64_t> memory_bytes;
  std::optional<std::int64_t> milliwatts;
  std::optional<std::int64_t> millijoules;
  std::optional<std::int64_t> celsius;
  std::optional<std::int64_t> throttles;
  std::optional<std::int64_t> guessed_milliseconds;  // that `millijoules` spans without a counter or readings
};

// The job's share of what the CPUs or the memory drew.
struct HostEnergySample {
  enum class Part { Cpu, Memory };
  Part part = Part::Cpu;
  Millis at{0};
  std::int64_t millijoules = 0;
  Basis basis = Basis::Apportioned;  // of what has been added since the last sample
};

// Something that the reader of a report should know, such as a sensor that failed. One or two sentences.
struct RecordedNote {
  std::string text;
};

// From a recorder that is not the job's parent.
inline constexpr ExitStatus kUnknownExit{-1};

// The last entry, unless the meter was cut short.
struct RecordedEnd {
  Millis at{0};
  ExitStatus exit;
  std::int64_t largest_process_bytes = 0;  // the kernel's own mark, which misses no brief peak
};

// An entry's position here is its number in the file: append only.
using RecordingEntry = std::variant<RecordedNode, ProcessSample, RecordedGpu, GpuSample, HostEnergySample,
                                    RecordedNote, RecordedEnd>;

}  // namespace stoker
