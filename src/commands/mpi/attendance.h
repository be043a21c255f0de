// Whether the ranks of a step can still finish together.
//
// MPI_Init and every collective call wait for all ranks. So once one has gone without finalizing, the rest
// are lost, whether they called MPI_Init before that or after. mpirun takes the same view.
#pragma once

#include "base/clock.h"
#include "base/exit_status.h"
#include "base/result.h"
#include "commands/mpi/world.h"

namespace stoker {

class Attendance {
 public:
  // For ranks that are all failing to say why, and for those that all skip MPI_Finalize to exit.
  static constexpr Seconds kGrace{2};

  explicit Attendance(int ranks) : ranks_(ranks) {}

  void note(const RankEvent& event, Steady::time_point now);
  void task_ended(int rank, ExitStatus exit, Steady::time_point now);

  bool has_ranks_inside() const { return inside_ > 0; }
  // Why the step must be ended, with the exit code for srun.
  std::optional<Error> verdict(Steady::time_point now) const;
  // When there will be one, unless the remaining ranks leave first.
  std::optional<Steady::time_point> verdict_due() const { return due_; }

 private:
  enum class State { Outside, Inside, Ended };
  struct Rank {
    State state = State::Outside;
    int rounds = 0;  // a task may be a script that runs one MPI program after another
  };
  struct Deserter {
    int rank = 0;
    ExitStatus exit;
    int finished_rounds = 0;
    bool was_inside = false;
  };

  void move(int rank, State state, Steady::time_point now);

  std::vector<Rank> ranks_;
  int most_rounds_ = 0;
  int inside_ = 0;
  std::optional<Error> abort_;
  std::optional<Deserter> deserter_;  // of the ranks that have ended, the first that got least far
  std::optional<Steady::time_point> due_;
};

}  // namespace stoker
