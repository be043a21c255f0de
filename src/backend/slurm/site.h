// A real Slurm's commands.
#pragma once

#include "backend/backend.h"
#include "base/subprocess.h"

namespace stoker {

class SlurmSite {
 public:
  // `folder` has sbatch and the rest.
  explicit SlurmSite(std::string folder);

  const std::string& folder() const { return folder_; }
  std::string program(std::string_view name) const;
  // Where a job went that was sent to another cluster.
  void use_cluster(std::string_view name) { environment_.set("SLURM_CLUSTERS", name); }

  // Each is one query. `filter` is flags such as --me. A job that Slurm does not know is no error.
  Result<std::vector<JobRecord>> queue(const Strings& filter, Millis patience = 2min) const;
  // The same in two halves, for a caller with other things to do.
  Result<RunningProgram> begin_queue(const Strings& filter, Millis patience = 2min) const;
  Result<std::vector<JobRecord>> read_queue(Answer answer) const;
  // Nothing where there is no accounting.
  Result<std::vector<JobRecord>> accounting(const Strings& filter);
  Result<std::optional<JobRecord>> description(JobId id, std::optional<std::string_view> name) const;
  // Those that are not fulfilled.
  Result<Dependencies> dependencies(JobId id) const;
  Result<std::string> script(JobId id) const;
  Result<> cancel(const JobSelector& job) const;
  Result<> release(JobId id) const;
  Result<> hold(const JobSelector& job, bool holds) const;
  Result<std::vector<NodeView>> nodes() const;

 private:
  Result<std::string> ask(std::string_view name, Strings arguments) const;

  std::string folder_;
  Environment environment_;
  std::string mark_;
  bool has_accounting_ = true;
  bool accounts_for_logs_ = true;
};

// Letters drawn by chance, which no name or path holds.
std::string random_word();

// What a command of Slurm's said on standard error, without its name before each line.
Strings complaints_in(std::string_view errors);

}  // namespace stoker
