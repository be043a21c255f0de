#pragma once

#include "engine/reactor.h"
#include "wire/channel.h"

namespace stoker {

// One of the engine's connections, to a command or a keeper.
class Link {
 public:
  // `on_ready` runs when there may be messages, a hang-up, or room for more output.
  Link(Reactor& reactor, Fd socket, std::function<void()> on_ready)
      : channel(std::move(socket)), subscription_(reactor, channel.fd(), std::move(on_ready)) {}

  void flush() {
    channel.flush();
    if (channel.has_output()) subscription_.await_room();
  }

  Channel channel;

 private:
  Reactor::Subscription subscription_;
};

}  // namespace stoker
