#include "meter/lookout.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <cstring>
#include <thread>

#include "base/process.h"
#include "base/socket.h"

namespace stoker {
namespace {

static_assert(std::is_trivially_copyable_v<GpuSight>);

// A GPU is not asked for again before it has answered, so each request can have a thread.
int keep_lookout(std::span<const Gpu> gpus, GpuViewer& viewer, int socket) {
  prctl(PR_SET_NAME, "stoker-lookout");
  arrange_descriptors({socket, -1, -1});
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  static std::mutex sending;
  for (int position = 0;
       TEMP_FAILURE_RETRY(recv(STDIN_FILENO, &position, sizeof position, MSG_WAITALL)) > 0;) {
    std::thread{[&viewer, &gpu = gpus[position], position] {
      GpuSight sight = viewer.look_at(gpu);
      sight.position = position;
      const std::lock_guard lock{sending};
      std::ignore = write_all(STDIN_FILENO, {reinterpret_cast<const char*>(&sight), sizeof sight});
    }}.detach();
  }
  return 0;
}

}  // namespace

Result<Lookout> Lookout::start(std::span<const Gpu> gpus, GpuViewer& viewer) {
  auto sockets = TRY(make_socket_pair());
  TRY(fork_child([&] { return keep_lookout(gpus, viewer, sockets.second.get()); }));
  set_nonblocking(sockets.first.get());
  return Lookout{std::move(sockets.first)};
}

void Lookout::ask(int position) const { std::ignore = send(fd(), &position, sizeof position, MSG_NOSIGNAL); }

std::vector<GpuSight> Lookout::receive() {
  ssize_t count = 0;
  while ((count = read_some(fd(), received_)) > 0) continue;
  has_died_ = count == 0 || errno != EAGAIN;
  std::vector<GpuSight> sights(received_.size() / sizeof(GpuSight));
  if (sights.empty()) return sights;
  std::memcpy(static_cast<void*>(sights.data()), received_.data(), sights.size() * sizeof(GpuSight));
  received_.erase(0, sights.size() * sizeof(GpuSight));
  return sights;
}

}  // namespace stoker
