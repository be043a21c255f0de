// How commands reach the engine.
#pragma once

#include "engine/home.h"
#include "wire/channel.h"

namespace stoker {

// Starts the engine if it is not running, and asks again if it dies before it answers.
class EngineClient {
 public:
  explicit EngineClient(Home home = Home::locate()) : home_(std::move(home)) {}

  const Home& home() const { return home_; }

  template <class Request>
  Result<typename Request::Reply> ask(Request request) {
    Message message{std::move(request)};
    return expect<typename Request::Reply>(TRY(exchange(message)));
  }

  // Queues the job once, whatever happens to the engine meanwhile.
  Result<Submitted> submit(Submit request);

  // From here on the connection is for `await_change` alone.
  Result<Phase> watch(WatchJob request);
  // The job's phase as soon as it changes, or as it stands at the deadline or when `interrupt` is readable.
  Result<Phase> await_change(std::optional<Steady::time_point> deadline, int interrupt = -1);

  // The job is no longer to be cancelled when we hang up, which we do.
  void let_go(JobId id);

 private:
  Result<Message> exchange(Message& request);
  Result<> lend_spawner();

  Home home_;
  std::optional<Channel> channel_;
  WatchJob watched_;
  Phase phase_ = Phase::Waiting;
};

Result<std::vector<JobRecord>> list_queue(const ListQueue& query);
Result<std::vector<JobRecord>> list_history(const ListHistory& query);
// Inside a rehearsal, its virtual cluster.
Result<ClusterStatus> describe_cluster(bool looks_at_gpus = false);

// These two start none: empty means that none was running. `stop_engine` returns when it has gone.
Result<std::optional<EngineInfo>> find_engine(const Home& home);
Result<std::optional<EngineInfo>> stop_engine(const Home& home);

}  // namespace stoker
