// A real Slurm's job on this node, as seen from one of its steps: the others are no descendants of it.
#pragma once

#include "base/environment.h"
#include "meter/machine.h"
#include "model/job_record.h"

namespace stoker {

// Set in the recorder's own processes, which are within the job and no part of its work.
inline constexpr std::string_view kRecorderVariable = "STOKER_RECORDER";

class SlurmJob {
 public:
  // `own` are this step's variables.
  SlurmJob(MachineRoots roots, Environment own);

  // By the job's cgroup or, where Slurm makes none, by the variables that the process started with.
  bool has(pid_t pid) const;
  // Only from a cgroup, which also counts the processes that no sample saw.
  std::optional<Usage> cpu_time() const;

 private:
  std::string groups_of(std::string_view pid) const;

  MachineRoots roots_;
  Environment own_;
  std::string group_line_;  // how the job's processes' line in /proc/PID/cgroup begins
  std::string group_folder_;
};

}  // namespace stoker
