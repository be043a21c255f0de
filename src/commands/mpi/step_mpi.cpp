#include "commands/mpi/step_mpi.h"

#include <sys/random.h>

#include "base/console.h"
#include "base/socket.h"

namespace stoker {

MpiWorld mpi_world(JobId job, int step, const Allocation& allocation, const StepLayout& layout) {
  // Each sandbox has a job 1.
  std::uint64_t salt = 0;
  std::ignore = getrandom(&salt, sizeof salt, 0);
  MpiWorld world{fmt::format("stoker.{}.{}.{:x}", job, step, salt)};
  for (const StepShare& share : layout) world.nodes.push_back(allocation[share.node].node);
  for (const TaskPlace place : task_places(layout)) world.node_of_rank.push_back(place.share);
  return world;
}

StepMpi::StepMpi(MpiType type, MpiWorld world)
    : world_(std::move(world)), sockets_(world_.size()), pmi_is_a_favour_(type != MpiType::Pmi2) {
  if (type == MpiType::CrayShasta) {
    remark("notice: --mpi=cray_shasta is not served, so Cray's MPI cannot start. PMI-1 and PMI-2 are.");
  }
  if (type != MpiType::Pmix) return;
  auto child = PmixChild::start(world_);
  if (child) {
    pmix_ = *std::move(child);
    return;
  }
  const Error& why = child.error();
  remark(
      "notice: PMIx is not served: {}\nThe tasks start without it, so Open MPI programs will fail in "
      "MPI_Init.{}{}",
      why.message, why.advice.empty() ? "" : " ", why.advice);
}

Result<> StepMpi::connect(int rank, Environment& environment, std::vector<Fd>& fds) {
  auto sockets = TRY(make_socket_pair());
  set_nonblocking(sockets.first.get());
  sockets_[rank] = std::move(sockets.first);
  environment.set("PMI_FD", std::ssize(fds));
  fds.push_back(std::move(sockets.second));
  environment.set("PMI_RANK", rank);
  environment.set("PMI_SIZE", world_.size());
  environment.set("PMI_JOBID", world_.name);
  if (!pmix_) return {};

  for (const std::string& entry : pmix_->variables_for(rank).entries) {
    const Cut parts = cut(entry, '=');
    environment.set(parts.before, parts.after.value_or(""));
  }
  return {};
}

void StepMpi::watch(Poller& poller) {
  for (int rank = 0; rank < world_.size(); ++rank) {
    if (!sockets_[rank]) continue;
    // A rank that does not read its answers is not listened to.
    if (pmi_.output_for(rank).empty()) {
      poller.on(sockets_[rank].get(), POLLIN, [this, rank] { hear_pmi(rank); });
    } else {
      poller.on(sockets_[rank].get(), POLLOUT, [this, rank] { speak_pmi(rank); });
    }
  }
  if (pmix_ && !pmix_->is_gone()) poller.on(pmix_->fd(), POLLIN, [this] { hear_pmix(); });
}

void StepMpi::task_ended(int rank, ExitStatus exit) {
  // Its last words may have been overtaken by the news of its end.
  hear_pmi(rank);
  if (pmix_) hear_pmix();
  attendance_.task_ended(rank, exit, Steady::now());
}

std::optional<Error> StepMpi::verdict() const {
  if (pmix_ && pmix_->is_gone() && attendance_.has_ranks_inside())
    return fail("the PMIx server has died").error();
  return attendance_.verdict(Steady::now());
}

void StepMpi::hear_pmi(int rank) {
  if (!sockets_[rank]) return;
  std::string bytes;
  const ssize_t count = read_some(sockets_[rank].get(), bytes);
  if (count == 0 || (count < 0 && errno != EAGAIN)) return sockets_[rank].close();
  pmi_.receive(rank, bytes);
  speak_pmi(rank);
  for (const RankEvent& event : pmi_.take_events()) {
    attendance_.note(event, Steady::now());
    if (std::exchange(pmi_is_a_favour_, false))
      remark("notice: the program speaks PMI. That works here, but Slurm serves it only under --mpi=pmi2.");
  }
}

void StepMpi::speak_pmi(int rank) {
  std::string& output = pmi_.output_for(rank);
  if (output.empty()) return;
  const ssize_t sent = send_some(sockets_[rank].get(), output, {});
  if (sent >= 0) output.erase(0, sent);
  if (sent < 0 && errno != EAGAIN) output.clear();
}

void StepMpi::hear_pmix() {
  for (const RankEvent& event : pmix_->take_events()) attendance_.note(event, Steady::now());
}

}  // namespace stoker
