#include "commands/mpi/attendance.h"

namespace stoker {
namespace {

// A step that was cut short never passes for a success.
int as_failure(int exit_code) { return exit_code % 256 != 0 ? exit_code & 255 : 1; }

}  // namespace

void Attendance::note(const RankEvent& event, Steady::time_point now) {
  if (event.kind == RankEvent::Kind::Finalized) return move(event.rank, State::Outside, now);
  if (event.kind == RankEvent::Kind::Joined) {
    if (ranks_[event.rank].state == State::Ended) return;
    most_rounds_ = std::max(most_rounds_, ++ranks_[event.rank].rounds);
    return move(event.rank, State::Inside, now);
  }
  if (abort_) return;
  abort_ = fail("task {} aborted with code {}{}{}", event.rank, event.exit_code,
                event.message.empty() ? "" : ": ", event.message)
               .exit_code(as_failure(event.exit_code))
               .error();
}

void Attendance::task_ended(int rank, ExitStatus exit, Steady::time_point now) {
  const Rank& ended = ranks_[rank];
  const bool was_inside = ended.state == State::Inside;
  const int finished = ended.rounds - int{was_inside};
  if (!deserter_ || finished < deserter_->finished_rounds) deserter_ = {rank, exit, finished, was_inside};
  move(rank, State::Ended, now);
}

void Attendance::move(int rank, State state, Steady::time_point now) {
  State& present = ranks_[rank].state;
  if (present == State::Ended) return;
  inside_ += int{state == State::Inside} - int{present == State::Inside};
  present = state;
  const bool is_stuck = inside_ > 0 && deserter_ && deserter_->finished_rounds < most_rounds_;
  due_ = is_stuck ? std::optional{due_.value_or(now + kGrace)} : std::nullopt;
}

std::optional<Error> Attendance::verdict(Steady::time_point now) const {
  if (abort_ || !due_ || now < *due_) return abort_;
  return fail("task {} ended without calling {}, and the others cannot go on without it", deserter_->rank,
              deserter_->was_inside ? "MPI_Finalize" : "MPI_Init")
      .exit_code(as_failure(deserter_->exit.shell_code()))
      .error();
}

}  // namespace stoker
