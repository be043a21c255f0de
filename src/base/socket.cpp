#include "base/socket.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cassert>
#include <cstring>

#include "base/files.h"

namespace stoker {
namespace {

constexpr std::size_t kMaxFdsAtOnce = 16;

struct alignas(cmsghdr) Control {
  std::array<char, CMSG_SPACE(kMaxFdsAtOnce * sizeof(int))> bytes{};
};

// Makes a socket and binds or connects it.
Result<Fd> attach(const std::string& path, int flags, int (*operation)(int, const sockaddr*, socklen_t)) {
  sockaddr_un address{AF_UNIX};
  std::string name = path;
  Fd folder;
  if (name.size() >= sizeof address.sun_path) {
    folder = TRY(open_file(folder_of(path), O_PATH | O_DIRECTORY));
    name = fmt::format("/proc/self/fd/{}/{}", folder.get(), base_name(path));
  }
  name.copy(address.sun_path, sizeof address.sun_path - 1);
  Fd socket{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0)};
  if (!socket || TEMP_FAILURE_RETRY(
                     operation(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address)) != 0) {
    return fail_errno("cannot use the socket {}", path);
  }
  return socket;
}

}  // namespace

Result<Fd> listen_on(const std::string& path) {
  unlink(path.c_str());
  Fd listener = TRY(attach(path, SOCK_NONBLOCK, bind));
  if (listen(listener.get(), SOMAXCONN) != 0) return fail_errno("cannot listen on {}", path);
  return listener;
}

Result<Fd> connect_to(const std::string& path) { return attach(path, 0, connect); }

Result<std::pair<Fd, Fd>> make_socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return fail_errno("cannot make a socket pair");
  return std::pair{Fd{ends[0]}, Fd{ends[1]}};
}

std::optional<Peer> accept_anybody(int listener) {
  while (Fd socket{accept4(listener, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
    ucred caller{};
    socklen_t size = sizeof caller;
    if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &caller, &size) == 0)
      return Peer{std::move(socket), caller.pid, caller.uid, caller.gid};
  }
  return std::nullopt;
}

std::optional<Peer> accept_peer(int listener) {
  std::optional<Peer> caller = accept_anybody(listener);
  while (caller && caller->uid != geteuid() && caller->uid != 0) caller = accept_anybody(listener);
  return caller;
}

std::vector<gid_t> peer_groups(int socket) {
  // Asking with no room tells how much is needed.
  socklen_t size = 0;
  getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, nullptr, &size);
  std::vector<gid_t> groups(size / sizeof(gid_t));
  if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) != 0) groups.clear();
  return groups;
}

ssize_t send_some(int socket, std::string_view data, std::span<const int> fds) {
  assert(fds.size() <= kMaxFdsAtOnce);
  iovec bytes{const_cast<char*>(data.data()), data.size()};
  msghdr message{.msg_iov = &bytes, .msg_iovlen = 1};
  Control control;
  if (!fds.empty()) {
    message.msg_control = control.bytes.data();
    message.msg_controllen = CMSG_SPACE(fds.size() * sizeof(int));
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    header->cmsg_len = CMSG_LEN(fds.size() * sizeof(int));
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(header), fds.data(), fds.size_bytes());
  }
  return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL));
}

ssize_t receive_some(int socket, std::string& into, std::vector<Fd>& fds) {
  std::array<char, 65536> buffer;
  iovec bytes{buffer.data(), buffer.size()};
  Control control;
  msghdr message{.msg_iov = &bytes,
                 .msg_iovlen = 1,
                 .msg_control = control.bytes.data(),
                 .msg_controllen = control.bytes.size()};
  const ssize_t count = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
  if (count <= 0) return count;
  into.append(buffer.data(), static_cast<std::size_t>(count));
  const cmsghdr* header = CMSG_FIRSTHDR(&message);
  if (header == nullptr || header->cmsg_type != SCM_RIGHTS) return count;
  for (std::size_t at = 0; CMSG_LEN(at) < header->cmsg_len; at += sizeof(int)) {
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(header) + at, sizeof fd);
    fds.emplace_back(fd);
  }
  return count;
}

}  // namespace stoker
