// The GPUs and power meters of this machine, as far as they concern one job.
#pragma once

#include <memory>

#include "base/environment.h"
#include "meter/machine.h"
#include "model/recording.h"

namespace stoker {

struct SensorPlan {
  MachineRoots roots;
  Steady::time_point origin;  // what samples count their time from
  Millis interval{0};         // the usual time between reads; 0 when there is only a first and a last
  // The GPUs that the job was given, which keep these positions as their numbers. Or else, those that a
  // program with these variables would see.
  std::variant<std::vector<Gpu>, Environment> gpus;
  // What the job has to itself: the kernel's numbers of its CPUs, and memory. Both may be nothing.
  std::vector<int> held_cpus;
  std::int64_t held_memory_bytes = 0;
  double gpu_share = 1;  // less for a job that has shards
};

// A sensor may fail or hang at any moment, and that costs only its own figures. So no driver is touched in
// the caller's process, which must have one thread.
class Sensors {
 public:
  // Does not wait.
  explicit Sensors(SensorPlan plan);
  Sensors(const Sensors&) = delete;
  Sensors& operator=(const Sensors&) = delete;
  // Does not wait either, and leaves no process behind that can be killed.
  ~Sensors();

  // Reads every sensor now, and gives the entries that are new: GPUs, their samples, the job's share of the
  // host's energy, and notes. `job` is the latest sample of its processes. It waits until the deadline for
  // sensors that are slow, but not for one that has yet to answer an earlier read.
  std::vector<RecordingEntry> read(const ProcessSample& job, Steady::time_point deadline);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace stoker
