// What stoker keeps of its jobs on a real Slurm, in a folder that login and compute nodes share:
//
//   ID/submitted           the request, which Slurm does not give back whole
//   ID/script              the user's, as it was then
//   ID/news                grows when a task starts or ends, so that a watcher need not keep asking
//   ID/TASK_ID.log         the recorder's complaints
//   ID/TASK_ID-SUBMITTED/  a run's recording, and its `job`: the record as last known
//   scripts/               what sbatch was given, and after that a link to the user's script
//
// ID is an array's own. A requeued job has a new time of submission, and so has one that reuses an id.
#pragma once

#include "base/result.h"
#include "model/job_record.h"

namespace stoker {

class SlurmStore {
 public:
  explicit SlurmStore(std::string folder) : folder_(std::move(folder)) {}
  // For the cluster at hand. Several clusters may share a home.
  static SlurmStore locate();

  const std::string& folder() const { return folder_; }
  std::string folder_of_run(const JobRecord& job) const;
  std::string recorder_log(const JobRecord& job) const;

  Result<> note_submitted(const JobRecord& job) const;
  std::optional<JobRecord> submitted(JobId id) const;
  Result<> keep_script(JobId id, std::string_view text) const;
  Result<std::string> script(JobId id) const;

  Result<> save(const JobRecord& run) const;
  std::optional<JobRecord> saved(const JobRecord& run) const;
  // Of a job or an array, the earliest first.
  std::vector<JobRecord> runs(JobId id) const;
  // Those that anything has happened to since then, ascending.
  std::vector<JobId> ids_since(Time time) const;

  void announce(const JobRecord& job) const;
  std::int64_t news_count(JobId id) const;

 private:
  std::string path(JobId id, std::string_view name) const {
    return fmt::format("{}/{}/{}", folder_, id, name);
  }

  std::string folder_;
};

}  // namespace stoker
