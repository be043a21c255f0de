// Unix stream sockets, which can carry descriptors. Paths may be longer than sockaddr_un allows.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/fd.h"

namespace stoker {

// Replaces whatever is at `path`. The listener does not block.
Result<Fd> listen_on(const std::string& path);
Result<Fd> connect_to(const std::string& path);
Result<std::pair<Fd, Fd>> make_socket_pair();

struct Peer {
  Fd socket;  // does not block
  pid_t pid = 0;
  uid_t uid = 0;
  gid_t gid = 0;
};

// The next caller, whoever it is. With none, errno says why.
std::optional<Peer> accept_anybody(int listener);
// The next caller who is this user or root; others are hung up on.
std::optional<Peer> accept_peer(int listener);
// The supplementary groups that the other end had when it connected.
std::vector<gid_t> peer_groups(int socket);

// Both return what sendmsg(2) and recvmsg(2) did. Descriptors travel with the first byte.
ssize_t send_some(int socket, std::string_view data, std::span<const int> fds);
ssize_t receive_some(int socket, std::string& into, std::vector<Fd>& fds);

}  // namespace stoker
