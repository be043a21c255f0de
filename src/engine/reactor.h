// The engine's event loop. Asio stays behind this header.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/clock.h"

namespace stoker {

class Reactor {
  struct State;
  struct Entry;

 public:
  // Calls its handler whenever the descriptor is readable, for as long as it lives. It must not
  // outlive the descriptor or the reactor, and may be destroyed from within any handler.
  class Subscription {
   public:
    Subscription(Reactor& reactor, int fd, std::function<void()> handler);
    Subscription(const Subscription&) = delete;
    Subscription& operator=(const Subscription&) = delete;
    ~Subscription();

    // Also once, when the descriptor can be written to.
    void await_room();

   private:
    std::shared_ptr<Entry> entry_;
  };

  Reactor();
  Reactor(const Reactor&) = delete;
  Reactor& operator=(const Reactor&) = delete;
  ~Reactor();

  // Waits for an event or the deadline, then runs each ready handler once, so that no flood can keep
  // the caller from its own work.
  void turn(std::optional<Steady::time_point> deadline);

 private:
  std::unique_ptr<State> state_;
};

}  // namespace stoker
