// A child process that reads sensors, each in a thread of its own. A sensor that hangs costs its thread, and
// a driver that crashes costs the process; the parent only ever waits until a deadline.
#pragma once

#include <array>
#include <map>
#include <memory>

#include "base/fd.h"
#include "meter/energy_tally.h"
#include "model/recording.h"

namespace stoker {

// Text that can cross to the parent as plain bytes. What does not fit is cut off.
template <std::size_t kBytes>
class FixedText {
 public:
  FixedText() = default;
  FixedText(const std::string& text) { text.copy(bytes_.data(), kBytes - 1); }
  std::string str() const { return bytes_.data(); }

 private:
  std::array<char, kBytes> bytes_{};
};

// GPUs go by a key, which sorts as their numbers will.
struct GpuFound {
  int key = 0;
  FixedText<96> uuid;
  FixedText<96> model;
  FixedText<32> pci_address;
  FixedText<96> meter;
  int meter_parts = 1;
  int partition = 0;
};

struct GpuReading {
  int key = 0;
  GpuSample sample;
  std::optional<std::int64_t> total_memory_bytes;
  std::optional<std::int64_t> power_limit_milliwatts;
};

// Of the whole machine, since the first reading.
struct HostReading {
  HostEnergySample::Part part = HostEnergySample::Part::Cpu;
  Millis at{0};
  double joules = 0;
  bool has_gap = false;  // some energy since the last reading is missing
};

struct SensorRemark {
  FixedText<400> text;
};

using Observation = std::variant<GpuFound, GpuReading, HostReading, SensorRemark>;
using Observations = std::vector<Observation>;

// One power meter, and whatever is read along with it.
class Sensor {
 public:
  virtual ~Sensor() = default;

  // As the subject of a sentence.
  virtual std::string name() const = 0;
  // What to try when it fails, as a sentence.
  virtual std::string remedy() const = 0;
  // Returns the cause of a fault, if there is one. It may still have read something.
  virtual std::optional<std::string> read(Observations& out) = 0;
  // For energy that reads alone would get wrong: how soon to call `poll`, if at all.
  virtual std::optional<Millis> poll_after() const = 0;
  virtual void poll() = 0;
};

using SensorList = std::vector<std::unique_ptr<Sensor>>;

// The time that samples go by.
struct SensorClock {
  Steady::time_point origin;
  Millis interval{0};

  Elapsed now() const { return Steady::now() - origin; }
  Millis polling_gap() const { return stoker::polling_gap(now(), interval); }
};

// Finding sensors touches drivers too, so it also gets a thread in the probe.
struct SensorSearch {
  std::string name;
  std::string remedy;
  std::function<SensorList(Observations&)> run;
};

class Probe {
 public:
  // The caller must have one thread. Without searches there is no process.
  Probe(const char* process_name, const std::vector<SensorSearch>& searches);
  Probe(const Probe&) = delete;
  Probe& operator=(const Probe&) = delete;
  ~Probe();

  // Has every sensor read.
  void ask();
  // Whether to wait on `fd`: not for a sensor that already owed an answer when it was asked.
  bool is_awaited() const;
  int fd() const { return socket_.get(); }
  // Takes in what has come, without waiting.
  void receive();
  // All since the last call, with one remark for each sensor that has newly failed or fallen silent.
  Observations collect();

 private:
  struct Watched {
    std::string name;
    std::string remedy;
    std::optional<Steady::time_point> silent_since;
    bool is_awaited = false;
    bool is_noted = false;
  };

  void note(Watched& sensor, std::string_view trouble);
  void lose(std::string_view cause);

  pid_t pid_ = 0;
  Fd socket_;
  std::string received_;
  int asked_ = 0;
  Steady::time_point asked_at_;
  std::map<int, Watched> watched_;  // searches under way, then sensors
  std::vector<Watched> searches_;
  Observations observations_;
};

}  // namespace stoker
