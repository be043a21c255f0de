#pragma once

#include "base/fd.h"
#include "site/fabric/collective.h"

namespace stoker::fabric {

// An all-reduce of hosts' memory round a ring of sockets that do not block. It has no patience of its own.
std::unique_ptr<Collective> make_tcp_ring(Share share, Fd from_previous, Fd to_next,
                                          std::size_t most_elements);

}  // namespace stoker::fabric
