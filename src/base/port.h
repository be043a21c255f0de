// TCP ports.
#pragma once

#include <cstdint>
#include <optional>

namespace stoker {

// The port, if it can be bound on every address; for 0, the kernel's choice. It is not held. With none, errno
// says why.
std::optional<int> try_port(std::uint16_t port);

}  // namespace stoker
