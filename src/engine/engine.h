// The daemon. It has one thread, and works in turns: handle what has come, commit all that changed
// in one transaction, and only then launch jobs and send replies. So nobody hears of anything that
// a kill could undo. If the commit fails the engine stops, and the next one starts from the ledger.
#pragma once

#include "base/signals.h"
#include "base/socket.h"
#include "engine/keepers.h"
#include "engine/ledger.h"

namespace stoker {

class Engine {
 public:
  // One that was started on demand has an `idle_limit`.
  Engine(Home home, Fd lock, Cluster cluster, Ledger ledger, std::optional<Seconds> idle_limit);

  // Takes up the ledger's jobs and starts to listen.
  Result<> recover();
  // Until it is told to stop, or has had nothing to do for too long.
  Result<> serve();

 private:
  struct Client {
    Client(Engine& engine, std::uint64_t key, Peer peer);

    Link link;
    uid_t uid;
    std::optional<JobId> cancels_on_hangup;
  };
  struct Watch {
    JobId job = 0;
    std::optional<Phase> told;
  };
  using ClientKey = std::uint64_t;

  // engine.cpp: the turns.
  void await_clients();
  void accept_clients();
  void listen_to(ClientKey key);
  void handle_signals();
  Result<> settle();
  Result<> store(const Effects& effects);
  void send_replies();
  std::optional<Steady::time_point> next_deadline() const;

  // requests.cpp
  Result<Message> answer(ClientKey key, Received& request);
  Result<Submitted> submit(Client& client, Submit& request);
  Result<JobList> list_history(const ListHistory& query);
  Verdicts control(const Client& client, const ControlJobs& request);
  Result<Done> drain(const Client& client, const DrainNodes& request);
  Stage& stage_for(JobId rehearsal);
  EngineInfo describe();

  Home home_;
  Fd lock_;
  std::optional<Seconds> idle_limit_;
  Time started_ = wall_clock();
  Ledger ledger_;
  Spool spool_{home_.spool()};
  Queue queue_;
  Reactor reactor_;
  Keepers keepers_{home_, lock_, reactor_, queue_, spool_};
  SignalSource signals_{SIGTERM, SIGINT, SIGCHLD, SIGPIPE, SIGXFSZ};
  Reactor::Subscription on_signal_{reactor_, signals_.fd(), [this] { handle_signals(); }};
  Fd listener_;
  std::optional<Reactor::Subscription> on_caller_;  // absent while descriptors have run out

  ClientKey next_key_ = 0;
  std::map<ClientKey, Client> clients_;
  std::map<ClientKey, Watch> watches_;
  std::vector<std::pair<ClientKey, Message>> replies_;  // held back until the commit
  bool stopping_ = false;
};

}  // namespace stoker
