#include "meter/gpu_lock.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/files.h"
#include "base/fingerprint.h"

namespace stoker {
namespace {

constexpr int kMostCallers = 128;
constexpr std::size_t kNameOffset = offsetof(sockaddr_un, sun_path) + 1;

// FNV-1a, which unlike std::hash is the same in every build.
// `call` is bind or connect. On failure, errno says why.
Fd socket_at(const std::string& name, int (*call)(int, const sockaddr*, socklen_t)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length = name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  Fd fd{socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (!fd || call(fd.get(), reinterpret_cast<const sockaddr*>(&address), kNameOffset + length) == 0)
    return fd;
  const int error_number = errno;
  fd.close();
  errno = error_number;
  return fd;
}

}  // namespace

std::string gpu_lock_name(const Gpu& gpu, const MachineRoots& roots) {
  // The partitions of an AMD card share its UUID.
  const std::string id = gpu.file.starts_with("/dev/dri/") ? gpu.uuid + "/" + std::string{base_name(gpu.file)}
                         : gpu.uuid.empty()                ? std::to_string(gpu.visible_index)
                                                           : gpu.uuid;
  const std::string sys = roots.sys.substr(0, roots.sys.find_last_not_of('/') + 1);
  return fmt::format("stoker/{}/{:.80}", sys == "/sys" ? "gpu" : fingerprint(sys), id);
}

std::string name_of_gpu_lock(const Fd& lock) {
  sockaddr_un address{};
  socklen_t size = sizeof address;
  if (getsockname(lock.get(), reinterpret_cast<sockaddr*>(&address), &size) != 0 || size <= kNameOffset ||
      size > sizeof address || address.sun_family != AF_UNIX || address.sun_path[0] != '\0')
    return {};
  return {&address.sun_path[1], size - kNameOffset};
}

std::optional<Fd> take_gpu_lock(const std::string& name) {
  Fd lock = socket_at(name, bind);
  if (!lock && contains(std::array{EADDRINUSE, EMFILE, ENFILE}, errno)) return std::nullopt;
  if (lock) listen(lock.get(), kMostCallers);
  return lock;
}

std::optional<Peer> call_gpu_holder(const std::string& name) {
  Fd line = socket_at(name, connect);
  if (!line) return errno == EAGAIN ? std::optional{Peer{}} : std::nullopt;
  ucred holder{};
  socklen_t size = sizeof holder;
  getsockopt(line.get(), SOL_SOCKET, SO_PEERCRED, &holder, &size);
  return Peer{std::move(line), holder.pid, holder.uid, holder.gid};
}

void ask_for_gpu(const Peer& holder) { std::ignore = send(holder.socket.get(), "?", 1, MSG_NOSIGNAL); }

std::optional<Peer> rival_for_gpu(const Fd& lock) {
  for (int count = 0; count <= kMostCallers; ++count) {
    auto caller = accept_anybody(lock.get());
    if (!caller) break;
    pollfd line{caller->socket.get(), POLLIN};
    if (poll(&line, 1, 0) == 1 && line.revents == POLLIN) return caller;
  }
  return std::nullopt;
}

}  // namespace stoker
