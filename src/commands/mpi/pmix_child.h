// The child of srun that runs a step's PMIx server. It keeps the library's threads and faults out of srun,
// and is still there to remove the step's temporary files when srun has been killed.
#pragma once

#include <memory>

#include "base/fd.h"
#include "commands/mpi/pmix_reports.h"

namespace stoker {

class PmixChild {
 public:
  // Returns once ranks may connect.
  static Result<std::unique_ptr<PmixChild>> start(const MpiWorld& world);

  PmixChild(pid_t pid, Fd socket, int ranks)
      : pid_(pid), socket_(std::move(socket)), reports_{std::vector<Environment>(ranks)} {}
  // Waits until the files are gone.
  ~PmixChild();

  const Environment& variables_for(int rank) const { return reports_.variables[rank]; }

  int fd() const { return socket_.get(); }
  // Does not wait.
  std::vector<RankEvent> take_events();
  bool is_gone() const { return is_gone_; }

 private:
  void read_reports();

  pid_t pid_;
  Fd socket_;
  std::string input_;
  PmixReports reports_;
  bool is_gone_ = false;
};

}  // namespace stoker
