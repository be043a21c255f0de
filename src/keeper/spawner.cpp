#include "keeper/spawner.h"

#include <sys/prctl.h>

#include <array>

#include "base/poller.h"
#include "base/process.h"
#include "base/socket.h"
#include "keeper/keeper.h"
#include "meter/footprint.h"

namespace stoker {
namespace {

constexpr const char* kBindAtOnce = "LD_BIND_NOW";
// So many starts within that time.
constexpr std::size_t kBurstStarts = 16;
constexpr Millis kBurstTime{200};
// In a burst, a keeper whose job was brief takes another: that spares a fork, its page faults and an exit.
constexpr std::size_t kMostIdleKeepers = 16;
constexpr Millis kLongestIdleness{20};
// Each leaves a little on the heap.
constexpr int kMostJobsOfKeeper = 50;
// The kernel counts a keeper's peak in that of each batch shell that it starts. Its code takes most of this.
constexpr std::int64_t kMostGrowth = 3 * kBytesPerMiB;

std::int64_t own_peak_memory() {
  rusage counted{};
  getrusage(RUSAGE_SELF, &counted);
  return usage_from(counted).peak_memory_bytes;
}

bool send_job(const Fd& socket, const Fd& listener, const Fd& engine_lock) {
  return send_some(socket.get(), "k", std::array{listener.get(), engine_lock.get()}) == 1;
}

// Absent once the other end has gone.
std::optional<std::vector<Fd>> receive_descriptors(int socket) {
  std::string byte;
  std::vector<Fd> fds;
  return receive_some(socket, byte, fds) > 0 ? std::optional{std::move(fds)} : std::nullopt;
}

// Leaves a socket at the spawner's desk, and gets a job on it or is hung up on.
std::vector<Fd> await_another_job(const Fd& desk) {
  auto sockets = make_socket_pair();
  if (!sockets || send_some(desk.get(), "i", std::array{sockets->second.get()}) != 1) return {};
  sockets->second.close();
  return receive_descriptors(sockets->first.get()).value_or(std::vector<Fd>{});
}

int keep_jobs(std::vector<Fd> job, Traffic traffic, const Fd& desk) {
  const std::int64_t most_memory = own_peak_memory() + kMostGrowth;
  for (int kept = 1; job.size() == 2; ++kept) {
    const bool is_fit = keep_job(std::move(job[0]), std::move(job[1]), traffic);
    if (!is_fit || traffic != Traffic::Burst || kept == kMostJobsOfKeeper || own_peak_memory() > most_memory)
      break;
    job = await_another_job(desk);
  }
  return 0;
}

class Dispatcher {
 public:
  explicit Dispatcher(std::pair<Fd, Fd> desk) : desk_(std::move(desk)) {}

  // Until the engine hangs up.
  void serve() {
    for (bool has_engine = true; has_engine;) {
      const auto dismissal = Steady::now() + kLongestIdleness;
      Poller poller;
      poller.on(desk_.first.get(), POLLIN, [&] { enrol_idle_keeper(); });
      poller.on(STDIN_FILENO, POLLIN, [&] {
        auto job = receive_descriptors(STDIN_FILENO);
        has_engine = job.has_value();
        if (job && job->size() == 2) dispatch(*std::move(job));
      });
      if (!idle_.empty()) poller.until(dismissal);
      poller.wait();
      if (Steady::now() >= dismissal) idle_.clear();
    }
  }

 private:
  void enrol_idle_keeper() {
    auto fds = receive_descriptors(desk_.first.get());
    if (fds && !fds->empty() && idle_.size() < kMostIdleKeepers) idle_.push_back(std::move(fds->front()));
  }

  void dispatch(std::vector<Fd> job) {
    const auto now = Steady::now();
    const bool is_burst = now - std::exchange(starts_.at(started_++ % kBurstStarts), now) < kBurstTime;
    if (!is_burst) idle_.clear();
    while (!idle_.empty()) {
      const Fd keeper = std::move(idle_.back());
      idle_.pop_back();
      if (send_job(keeper, job[0], job[1])) return;
    }
    std::ignore = fork_child([&] {
      dup2(STDOUT_FILENO, STDIN_FILENO);  // /dev/null in place of the spawner's socket
      desk_.first.close();
      return keep_jobs(std::move(job), is_burst ? Traffic::Burst : Traffic::Calm, desk_.second);
    });
  }

  std::pair<Fd, Fd> desk_;  // our side, and the keepers'
  std::vector<Fd> idle_;
  std::array<Steady::time_point, kBurstStarts> starts_{};
  std::size_t started_ = 0;
};

}  // namespace

Result<Spawner> Spawner::start() {
  auto sockets = TRY(make_socket_pair());
  const pid_t pid = TRY(fork_child([&] {
    arrange_descriptors({sockets.second.get(), -1, -1});
    leave_starter();
    // Or each keeper would look up the same hundred symbols.
    Environment environment = unmarked_environment();
    environment.set(kBindAtOnce, 1);
    return exec_file("/proc/self/exe", {kKeeperName}, environment);
  }));
  return Spawner{std::move(sockets.first), pid, Inheritance::current()};
}

bool Spawner::spawn(const Fd& listener, const Fd& engine_lock) const {
  return send_job(socket, listener, engine_lock);
}

int serve_as_spawner() {
  prctl(PR_SET_NAME, kKeeperName);
  unsetenv(kBindAtOnce);
  // The processes of a keeper that dies fall to us, where the engine can find them.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::signal(SIGCHLD, SIG_IGN);
  lift_soft_limits();
  auto desk = make_socket_pair();
  if (!desk) return 1;
  Dispatcher{*std::move(desk)}.serve();
  return 0;
}

}  // namespace stoker
