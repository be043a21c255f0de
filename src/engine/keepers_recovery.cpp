// Jobs that are running by the ledger, and have no keeper that we hear from.
#include "base/files.h"
#include "base/socket.h"
#include "engine/keepers.h"
#include "keeper/shortage.h"

namespace stoker {

void Keepers::launch_postponed() {
  for (const JobId id : std::exchange(postponed_, {})) launch(*queue_.jobs().find(id));
}

// Its keeper, or the spawner, went before the job was claimed, so nothing of it has run.
bool Keepers::launch_again(const JobRecord& job) {
  constexpr int kMostFalseStarts = 100;
  if (!job.steps.empty() || exists(home_.journal(job.id, job.restarts))) return false;
  if (++false_starts_[job.id] > kMostFalseStarts) return false;
  postponed_.push_back(job.id);
  return true;
}

Result<bool> Keepers::reach_keeper(const JobRecord& job) {
  auto socket = connect_to(home_.keeper_socket(job.id));
  if (!socket && is_shortage(socket.error()))
    return Failure{socket.error()}.advise("Each running job takes a descriptor. See `ulimit -Hn`.");
  if (!socket) return false;
  attach(job.id, *std::move(socket));
  tell(job.id, orders_for(job));
  return true;
}

}  // namespace stoker
