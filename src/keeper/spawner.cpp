#include "keeper/spawner.h"

#include <sys/prctl.h>

#include <array>

#include "base/process.h"
#include "base/socket.h"
#include "keeper/keeper.h"

namespace stoker {
namespace {

constexpr const char* kBindAtOnce = "LD_BIND_NOW";
// So many starts within that time.
constexpr std::size_t kBurstStarts = 16;
constexpr Millis kBurstTime{200};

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
  return send_some(socket.get(), "k", std::array{listener.get(), engine_lock.get()}) == 1;
}

int serve_as_spawner() {
  prctl(PR_SET_NAME, kKeeperName);
  unsetenv(kBindAtOnce);
  // The processes of a keeper that dies fall to us, where the engine can find them.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::signal(SIGCHLD, SIG_IGN);
  lift_soft_limits();
  std::array<Steady::time_point, kBurstStarts> starts{};
  for (std::size_t turn = 0;; ++turn) {
    std::string request;
    std::vector<Fd> fds;
    if (receive_some(STDIN_FILENO, request, fds) <= 0) return 0;
    if (fds.size() != 2) continue;
    const auto now = Steady::now();
    const bool is_burst = now - std::exchange(starts.at(turn % kBurstStarts), now) < kBurstTime;
    std::ignore = fork_child([&] {
      dup2(STDOUT_FILENO, STDIN_FILENO);  // /dev/null in place of the spawner's socket
      return keep_job(std::move(fds[0]), std::move(fds[1]), is_burst ? Traffic::Burst : Traffic::Calm);
    });
  }
}

}  // namespace stoker
