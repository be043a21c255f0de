// MPI's wire-up for one step: it joins the servers to the tasks and to srun's Poller.
#pragma once

#include "base/poller.h"
#include "commands/mpi/attendance.h"
#include "commands/mpi/mpi_type.h"
#include "commands/mpi/pmi_server.h"
#include "commands/mpi/pmix_child.h"
#include "model/job_record.h"
#include "model/step.h"

namespace stoker {

MpiWorld mpi_world(JobId job, int step, const Allocation& allocation, const StepLayout& layout);

class StepMpi {
 public:
  // PMI is served under --mpi=pmix too: without it MPICH runs N worlds of one rank, and says nothing.
  // If PMIx cannot be, this says so and goes on.
  StepMpi(MpiType type, MpiWorld world);

  // Adds to a task's variables and descriptors.
  Result<> connect(int rank, Environment& environment, std::vector<Fd>& fds);

  void watch(Poller& poller);
  void task_ended(int rank, ExitStatus exit);
  // Why the step must be ended, with the exit code for srun.
  std::optional<Error> verdict() const;
  std::optional<Steady::time_point> verdict_due() const { return attendance_.verdict_due(); }

 private:
  void hear_pmi(int rank);
  void speak_pmi(int rank);
  void hear_pmix();

  MpiWorld world_;
  PmiServer pmi_{world_};
  std::vector<Fd> sockets_;
  std::unique_ptr<PmixChild> pmix_;
  Attendance attendance_{world_.size()};
  bool pmi_is_a_favour_;  // that Slurm would not do, and the user has not been told
};

}  // namespace stoker
