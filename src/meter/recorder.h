// Samples one job's processes and sensors on this machine, and writes its recording.
#pragma once

#include "meter/digest.h"
#include "meter/process_tree.h"
#include "meter/recording_file.h"
#include "meter/sensors.h"

namespace stoker {

struct RecorderPlan {
  struct Node {
    std::string file;
    RecordedNode origin;  // the recorder adds what it knows of the machine
  };
  std::vector<Node> nodes;  // several, when they are virtual
  pid_t root = 0;           // the job's processes are below it
  // Absent when the job has yet to start: then the first sample is its baseline, and time counts from there.
  std::optional<Steady::time_point> started;
  std::optional<SensorPlan> sensors;  // for the node that is real
};

class Recorder {
 public:
  explicit Recorder(RecorderPlan plan);

  // Fills in the use of `tasks`, and returns that of the job so far. `ended` is by node, of the processes
  // that the root has waited for. With `exit`, the recording ends.
  Usage sample(std::span<TaskUse> tasks, std::span<const Usage> ended, std::optional<ExitStatus> exit);

 private:
  struct Track {
    RecorderPlan::Node node;
    RecordingWriter writer;
    Digest digest;
    ProcessSample last;
    std::string unwritten;
    bool has_failed = false;
  };

  std::vector<ProcessSample> count(std::span<TaskUse> tasks, std::span<const Usage> ended, Millis at) const;
  void note(Track& track, RecordingEntry entry);
  static void flush(Track& track);
  Usage summary() const;

  Steady::time_point origin_;
  bool awaits_baseline_;
  Millis lead_{0};  // from `origin_` to the job's start
  ProcessTree tree_;
  std::vector<Track> tracks_;
  std::optional<Sensors> sensors_;
  std::int64_t peak_memory_ = 0;
};

}  // namespace stoker
