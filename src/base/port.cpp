#include "base/port.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include "base/fd.h"

namespace stoker {

std::optional<int> try_port(std::uint16_t port) {
  const auto bind_to = [](auto address, auto port_field, int family) -> std::optional<int> {
    const Fd probe{socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    const int off = 0;
    if (family == AF_INET6) setsockopt(probe.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    if (bind(probe.get(), generic, size) != 0 || getsockname(probe.get(), generic, &size) != 0)
      return std::nullopt;
    return ntohs(address.*port_field);
  };
  if (Fd{socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0)})
    return bind_to(sockaddr_in6{AF_INET6, htons(port)}, &sockaddr_in6::sin6_port, AF_INET6);
  return bind_to(sockaddr_in{AF_INET, htons(port)}, &sockaddr_in::sin_port, AF_INET);
}

}  // namespace stoker
