// The keeper's part in looking after the job's GPUs: their locks, and the policy on idle ones.
#include "keeper/keeper.h"

namespace stoker {

// Else that engine could not let another job share the GPU.
void Keeper::show_gpu_locks(Session& engine) const {
  for (const Fd& lock : gpu_locks_) {
    std::vector<Fd> copy;
    if (auto one = duplicate(lock.get())) copy.push_back(*std::move(one));
    engine.channel.post(GpuLock{}, std::move(copy));
  }
}

void Keeper::watch_idle_gpus(const Swept& swept) {
  if (kill_at_) return;
  // A suspended job cannot help it.
  const auto verdict = idle_watch_.take(
      countdown_.is_paused() ? std::span<const std::optional<int>>{} : swept.gpu_percents, Steady::now());
  if (!verdict) return;
  const std::string text =
      fmt::format("{}: job {} {}", verdict->ends_job ? "error" : "warning", job_.id, verdict->text);
  if (error_log_) {
    set_nonblocking(error_log_.get());  // a log may be a pipe that nobody reads
    const std::string line = fmt::format("stoker: {}\n", text);
    std::ignore = write(error_log_.get(), line.data(), line.size());
    set_nonblocking(error_log_.get(), false);
  }
  for (Session& session : sessions_) {
    // An srun that holds its job reads only its step's connection.
    if (!error_log_ && (session.is_holder || session.step != nullptr)) session.channel.post(JobNotice{text});
  }
  if (!verdict->ends_job) return;
  outcome_.cause = Outcome::Cause::IdleGpus;
  outcome_.explanation = "it " + verdict->text;
  terminate(JobState::Cancelled);
}

}  // namespace stoker
