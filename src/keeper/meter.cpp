#include "keeper/meter.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <csignal>

#include "base/privilege.h"
#include "base/process.h"
#include "base/socket.h"
#include "keeper/idle_watch.h"
#include "meter/schedule.h"

namespace stoker {
namespace {

// Enough for a sensor to be given up in two sweeps.
constexpr Seconds kPatience{3};
// A job that is over sooner is not worth a process and a file: what the kernel counted says it all.
constexpr Millis kBriefJob{50};
// In a burst every job waits that long for a CPU, and their meters would make it worse.
constexpr Millis kBriefJobInBurst{250};

int serve_as_meter(RecorderPlan plan, int socket) {
  prctl(PR_SET_NAME, "stoker-meter");
  // In a shared engine: RAPL is root's, and the recording is for all to read and not the owner's to change.
  if (geteuid() != getuid()) umask(022);
  AsRoot::return_to_root();
  // Whatever ends the job, the meter is to see it to its end. It exits when its owner does.
  setsid();
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  arrange_descriptors({-1, -1, STDERR_FILENO, socket});
  Channel owner{Fd{STDERR_FILENO + 1}};
  std::optional<Recorder> recorder{std::move(plan)};
  while (auto received = owner.receive()) {
    auto& order = *received->message.as<Sweep>();
    const auto end = order.exit
                         ? std::optional{Recorder::End{*order.exit, Steady::time_point{order.asked_at}}}
                         : std::nullopt;
    const Usage job = recorder->sample(order.tasks, order.ended, end);
    const Swept swept{std::move(order.tasks), job, recorder->gpu_percents()};
    if (order.exit) recorder.reset();
    owner.send(swept);
    if (order.exit) break;
  }
  return 0;
}

Result<pid_t> fork_sibling(const std::function<int()>& body) {
  const auto pid = static_cast<pid_t>(syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0));
  if (pid < 0) return fail_errno("cannot start a process");
  if (pid == 0) _exit(body());
  return pid;
}

}  // namespace

Meter::Meter(RecorderPlan plan, Kinship kinship, Millis delay)
    : plan_(std::move(plan)),
      kinship_(kinship),
      started_(plan_.started.value_or(Steady::now())),
      due_(started_ + delay) {}

Result<> Meter::start() {
  auto sockets = TRY(make_socket_pair());
  const auto body = [&] { return serve_as_meter(std::move(plan_), sockets.second.get()); };
  pid_ = TRY(kinship_ == Kinship::Sibling ? fork_sibling(body) : fork_child(body));
  channel_.emplace(std::move(sockets.first));
  return {};
}

// The next one then takes up its recording. That needs the time at which the job started.
bool Meter::forget_if_dead() {
  if (!channel_ || !channel_->is_closed() || !plan_.started) return false;
  channel_.reset();
  unanswered_ = 0;
  return plan_.resumes = true;
}

void Meter::send(Sweep order) {
  if (!channel_) return;
  order.asked_at = std::chrono::floor<Millis>(Steady::now().time_since_epoch());
  if (unanswered_++ == 0) asked_at_ = Steady::now();
  channel_->post(order);
  channel_->flush();
}

void Meter::sweep(const Sweep& order) {
  const Millis interval = plan_.nodes.front().origin.interval;
  const Beat beat = plan_.sensors ? Beat::Clock : Beat::Own;
  due_ = interval > 0ms ? std::optional{next_sample(started_, Steady::now(), interval, beat)} : std::nullopt;
  forget_if_dead();
  // Where processes have run out, the next sweep tries again.
  if (!channel_ && !start()) return;
  if (unanswered_ == 0) send(order);
}

std::optional<Swept> Meter::hear() {
  if (!channel_) return std::nullopt;
  channel_->flush();
  channel_->fill();
  std::optional<Swept> latest;
  for (; auto received = channel_->next(); --unanswered_) latest = std::move(*received->message.as<Swept>());
  return latest;
}

std::optional<Swept> Meter::await() {
  std::optional<Swept> latest;
  for (; channel_ && unanswered_ > 0; --unanswered_) {
    auto received = channel_->receive(asked_at_ + kPatience);
    if (!received) break;
    latest = std::move(*received->message.as<Swept>());
    asked_at_ = Steady::now();
  }
  return latest;
}

std::optional<Swept> Meter::finish(const Sweep& order) {
  due_.reset();
  if (forget_if_dead()) std::ignore = start();
  send(order);
  return await();
}

Meter meter_for(const JobRecord& job, const std::string& folder, const Upkeep& upkeep, Traffic traffic) {
  const auto has_gpus = [](const NodeShare& share) { return !share.is_virtual && !share.gpus.empty(); };
  const Millis interval = std::ranges::any_of(job.allocation, has_gpus)
                              ? interval_under(upkeep, interval_for(job.request))
                              : interval_for(job.request);
  RecorderPlan plan{.root = getpid(), .started = Steady::now()};
  bool has_real_gpus = false;
  for (const NodeShare& share : job.allocation) {
    const std::int64_t memory = share.memory * kBytesPerMiB;
    plan.nodes.push_back(held_node(job, share, folder, interval));
    if (share.is_virtual || plan.sensors) continue;
    std::vector<Gpu> gpus;
    for (const HeldGpu& held : share.gpus) gpus.push_back(held.gpu);
    has_real_gpus = contains(gpus, false, &Gpu::is_virtual);
    plan.sensors = {MachineRoots::current(), {}, interval, std::move(gpus), share.kernel_cpus, memory};
    if (const int shards = totals({share}).shards; shards > 0)
      plan.sensors->gpu_share = static_cast<double>(shards) / std::max(share.gpus.front().gpu.shards, shards);
  }
  const Millis brief = traffic == Traffic::Burst ? kBriefJobInBurst : kBriefJob;
  return {std::move(plan), Meter::Kinship::Sibling, has_real_gpus ? 0ms : brief};
}

}  // namespace stoker
