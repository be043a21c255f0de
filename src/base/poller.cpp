#include "base/poller.h"

#include <algorithm>

namespace stoker {

void Poller::on(int fd, int events, std::function<void()> handler) {
  fds_.push_back({fd, static_cast<short>(events), 0});
  handlers_.push_back(std::move(handler));
}

void Poller::until(std::optional<Steady::time_point> deadline) {
  if (deadline && (!deadline_ || *deadline < *deadline_)) deadline_ = deadline;
}

void Poller::wait() {
  int timeout = -1;
  if (deadline_)
    timeout = static_cast<int>(
        std::clamp<Millis>(std::chrono::ceil<Millis>(*deadline_ - Steady::now()), 0ms, 24h).count());
  if (poll(fds_.data(), fds_.size(), timeout) <= 0) return;
  for (std::size_t i = 0; i < fds_.size(); ++i) {
    if (fds_[i].revents != 0) handlers_[i]();
  }
}

bool wait_until_readable(int fd, std::optional<Steady::time_point> deadline) {
  bool readable = false;
  do {
    Poller poller;
    poller.on(fd, POLLIN, [&] { readable = true; });
    poller.until(deadline);
    poller.wait();
  } while (!readable && (!deadline || Steady::now() < *deadline));
  return readable;
}

}  // namespace stoker
