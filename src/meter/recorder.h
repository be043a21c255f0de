// Samples one job's processes and sensors on this machine, and writes its recording.
#pragma once

#include "meter/digest.h"
#include "meter/process_tree.h"
#include "meter/recording_file.h"
#include "meter/resumption.h"
#include "meter/sensors.h"
#include "meter/slurm_job.h"

namespace stoker {

struct RecorderPlan {
  struct Node {
    std::string file;
    RecordedNode origin;  // the recorder adds what it knows of the machine
  };
  std::vector<Node> nodes;            // several, when they are virtual
  pid_t root = 0;                     // the job's processes are below it
  std::optional<SlurmJob> slurm_job;  // or else they are this job's
  // Absent when the job has yet to start: then the first sample is its baseline, and time counts from there.
  std::optional<Steady::time_point> started;
  std::optional<SensorPlan> sensors;  // for the node that is real
  bool resumes = false;               // the files of a recorder that was killed
};

// For a job's share of a node, with its file in `folder`.
RecorderPlan::Node held_node(const JobRecord& job, const NodeShare& share, const std::string& folder,
                             Millis interval);

class Recorder {
 public:
  struct End {
    ExitStatus exit;
    Steady::time_point at = Steady::now();  // a sensor may have kept us since
  };

  explicit Recorder(RecorderPlan plan);

  // Fills in the use of `tasks`, and returns that of the job so far. `ended` is by node, of the processes
  // that the root has waited for.
  Usage sample(std::span<TaskUse> tasks, std::span<const Usage> ended, std::optional<End> end);
  // By the GPUs' numbers, from the latest sample alone.
  const std::vector<std::optional<int>>& gpu_percents() const { return gpu_percents_; }
  // Whether slurmstepd still waits for any process of the job.
  bool has_tasks();

 private:
  struct Track {
    RecorderPlan::Node node;
    RecordingWriter writer;
    Digest digest;
    Resumption resumption;
    ProcessSample last;
    std::string unwritten;
    bool has_failed = false;
  };

  std::vector<ProcessSample> count(std::span<TaskUse> tasks, std::span<const Usage> ended, Millis at) const;
  void resume(Track& track);
  void note(Track& track, RecordingEntry entry);
  static void flush(Track& track);
  Usage summary() const;

  Steady::time_point origin_;
  bool awaits_baseline_;
  Millis lead_{0};  // from `origin_` to the job's start
  std::optional<SlurmJob> slurm_job_;
  ProcessTree tree_;
  std::vector<Track> tracks_;
  std::optional<Sensors> sensors_;
  std::vector<std::optional<int>> gpu_percents_;
  std::int64_t peak_memory_ = 0;
};

}  // namespace stoker
