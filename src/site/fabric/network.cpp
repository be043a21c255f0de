#include "site/fabric/network.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <memory>

#include "base/identity.h"

namespace stoker::fabric {
namespace {

constexpr std::size_t kLongestHello = 1024;
constexpr std::size_t kLongestMessage = 1 << 20;
constexpr std::size_t kMostUnknownCallers = 4096;
constexpr int kStream = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK;

using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

Addresses look_up(const std::string& host, int port, int flags) {
  const addrinfo hints{.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found) != 0) found = nullptr;
  return {found, freeaddrinfo};
}

std::string numeric_address(const sockaddr* address, socklen_t size) {
  std::array<char, NI_MAXHOST> text{};
  getnameinfo(address, size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  const std::string_view shown = text.data();
  constexpr std::string_view kMapped = "::ffff:";
  return std::string{shown.starts_with(kMapped) ? shown.substr(kMapped.size()) : shown};
}

void set_option(const Fd& socket, int level, int name, int value) {
  setsockopt(socket.get(), level, name, &value, sizeof value);
}

void send_fields(int socket, const Strings& fields) {
  Strings safe;
  for (const std::string& field : fields) safe.push_back(printable(field));
  const std::string text = join(safe, "\t") + "\n";
  // Each end waits for an answer before it says more, so a message always finds room.
  std::ignore = TEMP_FAILURE_RETRY(::send(socket, text.data(), text.size(), MSG_NOSIGNAL));
}

Strings fields_in(std::string_view line) {
  const auto pieces = split(line, '\t');
  return {pieces.begin(), pieces.end()};
}

}  // namespace

void Line::send(const Strings& fields) const {
  if (socket_) send_fields(socket_.get(), fields);
}

bool Line::pump() {
  const ssize_t count = read_some(socket_.get(), pending_);
  if (count == 0 || (count < 0 && errno != EAGAIN) || pending_.size() > kLongestMessage) socket_.close();
  return is_open();
}

std::optional<Strings> Line::next() {
  const std::size_t end = pending_.find('\n');
  if (end == std::string::npos) return std::nullopt;
  Strings fields = fields_in(std::string_view{pending_}.substr(0, end));
  pending_.erase(0, end + 1);
  return fields;
}

std::optional<Strings> Line::await(std::optional<Steady::time_point> deadline) {
  while (true) {
    if (auto fields = next()) return fields;
    if (!is_open() || !wait_until_readable(fd(), deadline)) return std::nullopt;
    pump();
  }
}

Result<Door> Door::open(int port, bool loopback_only, std::string key, std::string greeting) {
  const bool has_ipv6 = bool{Fd{socket(AF_INET6, kStream, 0)}};
  const Addresses own = look_up(loopback_only ? kLoopback
                                : has_ipv6    ? "::"
                                              : "0.0.0.0",
                                port, AI_NUMERICHOST);
  if (!own) return fail("{} has no address to listen on", host_name());
  Door door;
  door.listener_ = Fd{socket(own->ai_family, kStream, 0)};
  set_option(door.listener_, SOL_SOCKET, SO_REUSEADDR, 1);
  if (own->ai_family == AF_INET6) set_option(door.listener_, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  // The port is in the same place in both families' addresses.
  sockaddr_in6 bound{};
  socklen_t size = sizeof bound;
  if (bind(door.listener_.get(), own->ai_addr, own->ai_addrlen) != 0 ||
      listen(door.listener_.get(), SOMAXCONN) != 0 ||
      getsockname(door.listener_.get(), reinterpret_cast<sockaddr*>(&bound), &size) != 0)
    return fail_errno("cannot listen on port {}", port);
  door.port_ = ntohs(bound.sin6_port);
  door.key_ = std::move(key);
  door.greeting_ = std::move(greeting);
  return door;
}

// One at a time, so that those who have spoken are heard before a flood pushes them out.
void Door::take_callers() {
  sockaddr_storage from{};
  socklen_t size = sizeof from;
  auto* address = reinterpret_cast<sockaddr*>(&from);
  Fd socket{accept4(listener_.get(), address, &size, SOCK_CLOEXEC | SOCK_NONBLOCK)};
  if (!socket || callers_.size() >= kMostUnknownCallers) {
    const bool needs_room = socket || errno == EMFILE;
    if (needs_room && !callers_.empty()) callers_.pop_front();
    if (!socket) return;
  }
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  if (!greeting_.empty()) send_fields(socket.get(), {greeting_});
  const std::string shown = numeric_address(address, size);
  callers_.push_back({std::move(socket), shown.starts_with("127.") || shown == "::1" ? "" : shown});
}

// Byte by byte, since data may follow the line.
void Door::listen_to(Caller& caller) {
  while (!caller.said.ends_with('\n')) {
    char byte = 0;
    const ssize_t count = recv(caller.socket.get(), &byte, 1, 0);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (count <= 0 || caller.said.size() > kLongestHello) return caller.socket.close();
    caller.said += byte;
  }
}

std::optional<Door::Guest> Door::admit(Steady::time_point deadline) {
  while (true) {
    for (Caller& caller : callers_) {
      if (!caller.socket || !caller.said.ends_with('\n')) continue;
      const Strings hello = fields_in(cut(caller.said, '\n').before);
      Fd socket = std::move(caller.socket);
      if (hello.front() == printable(key_))
        return Guest{std::move(socket), {hello.begin() + 1, hello.end()}, caller.address};
    }
    callers_.remove_if([](const Caller& caller) { return !caller.socket; });
    if (Steady::now() >= deadline) return std::nullopt;
    Poller poller;
    for (Caller& caller : callers_) poller.on(caller.socket.get(), POLLIN, [&caller] { listen_to(caller); });
    poller.on(listener_.get(), POLLIN, [this] { take_callers(); });
    poller.until(deadline);
    poller.wait();
  }
}

Strings addresses_of(const std::string& host) {
  Strings addresses;
  const Addresses found = look_up(host, 0, 0);
  for (const addrinfo* one = found.get(); one != nullptr; one = one->ai_next)
    addresses.push_back(numeric_address(one->ai_addr, one->ai_addrlen));
  return addresses;
}

Result<Fd> dial(const std::string& address, int port, Steady::time_point deadline) {
  const Addresses to = look_up(address, port, AI_NUMERICHOST);
  if (!to) return fail("\"{}\" is not an address", address);
  Fd socket{::socket(to->ai_family, kStream, 0)};
  int trouble = connect(socket.get(), to->ai_addr, to->ai_addrlen) == 0 ? 0 : errno;
  while (trouble == EINPROGRESS && Steady::now() < deadline) {
    Poller poller;
    poller.on(socket.get(), POLLOUT, [&] {
      socklen_t size = sizeof trouble;
      getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &trouble, &size);
    });
    poller.until(deadline);
    poller.wait();
  }
  if (trouble != 0)
    return fail("cannot reach port {} of {}", port, address)
        .because(trouble == EINPROGRESS ? ETIMEDOUT : trouble);
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  return socket;
}

}  // namespace stoker::fabric
