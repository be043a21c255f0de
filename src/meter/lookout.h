// A child process that looks at GPUs when it is asked to, each in a thread of its own, so that one that hangs
// costs no other. Its session with the driver stays open, which makes every look but the first a quick one.
#pragma once

#include "meter/gpu_sight.h"

namespace stoker {

// Never waits. The child exits when this is destroyed, and is for the caller to reap.
class Lookout {
 public:
  // The caller must have one thread.
  static Result<Lookout> start(std::span<const Gpu> gpus, GpuViewer& viewer);

  void ask(int position) const;
  int fd() const { return socket_.get(); }
  // What has come since the last call.
  std::vector<GpuSight> receive();
  bool has_died() const { return has_died_; }

 private:
  explicit Lookout(Fd socket) : socket_(std::move(socket)) {}

  Fd socket_;
  std::string received_;
  bool has_died_ = false;
};

}  // namespace stoker
