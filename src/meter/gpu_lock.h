// Keeps the engines of one machine off each other's GPUs.
//
// A lock is a listening socket with an abstract name. Any user can take one without set-up, it lasts while
// any process has its descriptor, and there is no file that a link could stand in for. Whoever connects to it
// learns from the kernel whose it is, and is hung up on when it is free.
#pragma once

#include "base/socket.h"
#include "meter/machine.h"

namespace stoker {

// The same for every engine that sees the same /sys.
std::string gpu_lock_name(const Gpu& gpu, const MachineRoots& roots);
// Empty if the descriptor is no lock.
std::string name_of_gpu_lock(const Fd& lock);

// Absent when somebody else has it. Where the system forbids such sockets nobody can, and it is an empty Fd.
std::optional<Fd> take_gpu_lock(const std::string& name);

// Absent when it is free. The socket becomes readable when that changes. With too many callers before us
// there is neither a socket nor a pid.
std::optional<Peer> call_gpu_holder(const std::string& name);
// Tells the holder that a job waits for it.
void ask_for_gpu(const Peer& holder);
// A caller who has asked for it, if there is one. Those before are hung up on.
std::optional<Peer> rival_for_gpu(const Fd& lock);

}  // namespace stoker
