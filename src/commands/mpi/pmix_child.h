// The child of srun that runs a step's PMIx server. It keeps the library's threads and faults out of srun,
// and is still there to remove the step's temporary files when srun has been killed.
#pragma once

#include <memory>

#include "base/environment.h"
#include "base/fd.h"
#include "commands/mpi/world.h"

namespace stoker {

class PmixChild {
 public:
  // Returns once ranks may connect.
  static Result<std::unique_ptr<PmixChild>> start(const MpiWorld& world);

  PmixChild(pid_t pid, Fd socket, int ranks) : pid_(pid), socket_(std::move(socket)), variables_(ranks) {}
  // Waits until the files are gone.
  ~PmixChild();

  const Environment& variables_for(int rank) const { return variables_[rank]; }

  int fd() const { return socket_.get(); }
  // Does not wait.
  std::vector<RankEvent> take_events();
  bool is_gone() const { return is_gone_; }

 private:
  void read_reports();
  void hear(std::string_view report);

  pid_t pid_;
  Fd socket_;
  std::string input_;
  std::vector<Environment> variables_;
  std::vector<RankEvent> events_;
  std::optional<Error> failure_;
  bool is_ready_ = false;
  bool is_gone_ = false;
};

}  // namespace stoker
