// A job's recording, read as it grows.
#pragma once

#include <deque>

#include "meter/digest.h"
#include "meter/recording_file.h"
#include "view/reporting.h"

namespace stoker {

// A GPU's latest readings, the last of them last.
struct GpuPulse {
  std::string node;
  RecordedGpu gpu;
  std::deque<GpuSample> samples;
  Millis idle_for{0};  // up to its last sample
};

struct NodePulse {
  std::string node;
  std::deque<double> busy_cpus;
  std::int64_t memory_bytes = 0;
};

class LiveJob {
 public:
  explicit LiveJob(Detail detail) : detail_(detail) {}

  // Reads what is new. Another job, or another run of it, starts afresh.
  void follow(Backend& backend, const JobRecord& job);

  JobReport report(const Grid& grid) const;
  // By node, in the order of the allocation. Only those that have been metered.
  std::vector<GpuPulse> gpus() const;
  std::vector<NodePulse> nodes() const;

 private:
  struct NodeFile {
    std::string name;
    Digest digest;
    RecordingReader reader;
    std::int64_t offset = 0;
    std::optional<Error> fault;  // what came before it stands
    bool is_damaged = false;     // else the fault may pass
    std::map<int, GpuPulse> gpus;
    NodePulse pulse;
    ProcessSample last;

    void take(const RecordingEntry& entry);
  };

  Detail detail_;
  JobRecord job_;
  std::vector<NodeFile> files_;
};

}  // namespace stoker
