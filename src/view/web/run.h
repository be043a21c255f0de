// A job in brief, small enough to keep for a whole history.
#pragma once

#include "model/job_report.h"

namespace stoker::web {

// What a job's report says.
struct RunFigures {
  Energy energy;
  std::optional<double> grams;
  std::optional<double> gpu_percent;

  static RunFigures of(const JobReport& report);
};

// Its text is printable.
struct Run {
  std::string label;    // 12 or 12_3
  std::string address;  // of its page
  std::string name;
  std::string user;
  std::string account;
  std::string searched;  // in lower case
  JobState state = JobState::Pending;
  std::optional<Time> started;
  Time ended;  // or when it was last seen running
  Millis elapsed{0};
  int cpus = 0;
  int gpus = 0;  // whole ones
  int shards = 0;
  double shared_gpus = 0;  // the part of a GPU that its shards are, on all its nodes
  bool is_virtual = false;
  std::optional<RunFigures> figures;  // absent until its recording has been read

  bool has_gpu() const { return gpus + shards > 0; }

  static Run of(const JobRecord& job, Time now);
};

// The name by which a back end finds the record with the least work.
std::string address_of(const JobRecord& job);
bool has_virtual_gpus(const JobRecord& job);

}  // namespace stoker::web
