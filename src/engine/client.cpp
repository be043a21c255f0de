#include "engine/client.h"

#include <sys/random.h>

#include <thread>

#include "base/poller.h"
#include "base/socket.h"
#include "engine/starter.h"
#include "keeper/spawner.h"
#include "keeper/task.h"

namespace stoker {
namespace {

constexpr int kAttempts = 20;
constexpr Minutes kPatience{5};

Failure silence(const Home& home) {
  return fail("the engine has not answered for {} minutes", kPatience.count())
      .advise("Is it stopped? Its log is {}.", home.log());
}

template <class Request>
Result<std::optional<EngineInfo>> ask_running_engine(const Home& home) {
  auto socket = connect_to(home.socket());
  if (!socket) return std::nullopt;
  Channel channel{*std::move(socket)};
  channel.send(Request{});
  auto reply = channel.receive(Steady::now() + kPatience);
  if (!reply && !channel.is_closed()) return silence(home);
  if (!reply) return std::nullopt;
  return TRY(expect<EngineInfo>(std::move(reply->message)));
}

}  // namespace

Result<Message> EngineClient::exchange(Message& request) {
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (!channel_) channel_.emplace(TRY(reach_engine(home_)));
    channel_->send(request);
    if (auto reply = channel_->receive(Steady::now() + kPatience)) return std::move(reply->message);
    if (!channel_->is_closed()) return silence(home_);
    channel_.reset();
    if (auto* submission = request.as<Submit>()) submission->is_repeat = true;
  }
  return fail("the engine keeps hanging up")
      .advise("After an upgrade, end the old engine. Otherwise see {}.", home_.log());
}

Result<Submitted> EngineClient::submit(Submit request) {
  if (getrandom(&request.token, sizeof request.token, 0) < 0) return fail_errno("cannot get a random number");
  if (!request.rehearse_on) request.rehearsal = enclosing_rehearsal();
  Message message{std::move(request)};
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    auto answer =
        exchange(message).and_then([](Message reply) { return expect<Submitted>(std::move(reply)); });
    if (!answer && message.as<Submit>()->is_repeat) {
      return Failure{answer.error()}.advise(
          "An engine ended before it answered, so the job may have been queued. Look in sacct first.");
    }
    Submitted reply = TRY(std::move(answer));
    if (!reply.lower_limits) return reply;
    // Such limits hem in the engine itself, too. One that we start is better for everybody, if ours are
    // nowhere lower.
    if (attempt == 0 && reply.engine_is_replaceable && !variable(kJobMarker) &&
        Inheritance::current().can_give(*reply.lower_limits)) {
      channel_.reset();
      TRY(stop_engine(home_));
    } else {
      TRY(lend_spawner());
    }
  }
  return fail("the engine cannot give the job your resource limits")
      .advise("Run `stoker engine stop`, and submit again.");
}

// Whoever started the engine had lower hard limits than we have, and those can never be raised again.
Result<> EngineClient::lend_spawner() {
  Spawner spawner = TRY(Spawner::start());
  std::vector<Fd> socket;
  socket.push_back(std::move(spawner.socket));
  channel_->send(LendSpawner{std::move(spawner.inheritance), spawner.pid}, std::move(socket));
  channel_->receive(Steady::now() + kPatience);
  return {};
}

Result<Phase> EngineClient::watch(WatchJob request) {
  watched_ = request;
  return phase_ = TRY(ask(request)).phase;
}

Result<Phase> EngineClient::await_change(std::optional<Steady::time_point> deadline, int interrupt) {
  const Phase before = phase_;
  for (bool interrupted = false;;) {
    while (const auto news = channel_->next()) phase_ = TRY(expect<Progress>(news->message)).phase;
    if (channel_->is_closed()) {
      channel_.reset();
      TRY(watch(watched_));
    }
    if (phase_ != before || interrupted || (deadline && Steady::now() >= *deadline)) return phase_;
    Poller poller;
    poller.on(channel_->fd(), POLLIN, [&] { channel_->fill(); });
    poller.on(interrupt, POLLIN, [&] { interrupted = true; });
    poller.until(deadline);
    poller.wait();
  }
}

void EngineClient::let_go(JobId id) {
  channel_->send(WatchJob{id});
  channel_.reset();
}

Result<std::vector<JobRecord>> list_queue(const ListQueue& query) {
  return TRY(EngineClient{}.ask(query)).jobs;
}

Result<std::vector<JobRecord>> list_history(const ListHistory& query) {
  return TRY(EngineClient{}.ask(query)).jobs;
}

Result<ClusterStatus> describe_cluster(bool looks_at_gpus) {
  return EngineClient{}.ask(DescribeCluster{enclosing_rehearsal(), looks_at_gpus});
}

Result<std::optional<EngineInfo>> find_engine(const Home& home) {
  return ask_running_engine<AskEngine>(home);
}

Result<std::optional<EngineInfo>> stop_engine(const Home& home) {
  std::optional<EngineInfo> engine = TRY(ask_running_engine<StopEngine>(home));
  const auto deadline = Steady::now() + kPatience;
  while (engine && !read_process(engine->pid).value_or(Process{.is_zombie = true}).is_zombie) {
    if (Steady::now() > deadline) return silence(home);
    std::this_thread::sleep_for(1ms);
  }
  return engine;
}

}  // namespace stoker
