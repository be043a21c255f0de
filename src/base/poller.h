#pragma once

#include <poll.h>

#include <functional>
#include <optional>
#include <vector>

#include "base/clock.h"

namespace stoker {

// One round of poll(2): say what to wait for, then wait. For loops with few descriptors that change often.
class Poller {
 public:
  // The handler also runs on a hang-up or an error.
  void on(int fd, int events, std::function<void()> handler);
  // The earliest deadline counts.
  void until(std::optional<Steady::time_point> deadline);
  // Runs the handlers of what is ready, in the order they were given.
  void wait();

 private:
  std::vector<pollfd> fds_;
  std::vector<std::function<void()>> handlers_;
  std::optional<Steady::time_point> deadline_;
};

// False when the deadline came first.
bool wait_until_readable(int fd, std::optional<Steady::time_point> deadline);

}  // namespace stoker
