#include "engine/reactor.h"

#define BOOST_ASIO_DISABLE_THREADS
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>

namespace stoker {

using Descriptor = boost::asio::posix::stream_descriptor;

// run_one_until wakes every second, and a timer costs system calls. So that is set only after a lull.
constexpr Millis kLull{20};

struct Reactor::State {
  boost::asio::io_context context{1};
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> keep_waiting{
      context.get_executor()};
  std::vector<std::shared_ptr<Entry>> ready;
};

struct Reactor::Entry : std::enable_shared_from_this<Entry> {
  Entry(State& owner, int fd, std::function<void()> on_ready)
      : state(owner), descriptor(owner.context, fd), handler(std::move(on_ready)) {}

  void await(Descriptor::wait_type event, bool Entry::*is_armed) {
    if (!descriptor.is_open() || std::exchange(this->*is_armed, true)) return;
    descriptor.async_wait(event, [self = shared_from_this(), is_armed](boost::system::error_code) {
      self.get()->*is_armed = false;
      self->state.ready.push_back(self);
    });
  }

  State& state;
  Descriptor descriptor;
  std::function<void()> handler;
  bool awaits_input = false;
  bool awaits_room = false;
};

Reactor::Subscription::Subscription(Reactor& reactor, int fd, std::function<void()> handler)
    : entry_(std::make_shared<Entry>(*reactor.state_, fd, std::move(handler))) {
  entry_->await(Descriptor::wait_read, &Entry::awaits_input);
}

Reactor::Subscription::~Subscription() { entry_->descriptor.release(); }

void Reactor::Subscription::await_room() { entry_->await(Descriptor::wait_write, &Entry::awaits_room); }

Reactor::Reactor() : state_(std::make_unique<State>()) {}

Reactor::~Reactor() = default;

void Reactor::turn(std::optional<Steady::time_point> deadline) {
  if (!deadline) {
    state_->context.run_one();
  } else if (state_->context.run_one_until(std::min(*deadline, Steady::now() + kLull)) == 0) {
    boost::asio::steady_timer timer{state_->context, *deadline};
    timer.async_wait([](boost::system::error_code) {});
    state_->context.run_one();
  }
  state_->context.poll();
  for (const auto& entry : std::exchange(state_->ready, {})) {
    if (entry->descriptor.is_open()) entry->handler();
    entry->await(Descriptor::wait_read, &Entry::awaits_input);
  }
}

}  // namespace stoker
