// The daemon. It has one thread, and works in turns: handle what has come, commit all that changed
// in one transaction, and only then launch jobs and send replies. So nobody hears of anything that
// a kill could undo. If the commit fails the engine stops, and the next one starts from the ledger.
#pragma once

#include "base/signals.h"
#include "base/socket.h"
#include "engine/config_loader.h"
#include "engine/keepers.h"
#include "engine/ledger.h"
#include "engine/purger.h"
#include "engine/quotas.h"

namespace stoker {

class Engine {
 public:
  // One that was started on demand has an `idle_limit`.
  Engine(Home home, Fd lock, Cluster cluster, Ledger ledger, std::optional<Seconds> idle_limit);

  // Takes up the ledger's jobs and starts to listen. `cgroup` is one that was delegated to us, or empty.
  Result<> recover(std::string cgroup);
  // Until it is told to stop, or has had nothing to do for too long.
  Result<> serve();
  bool has_jobs() const { return queue_.jobs().waiting_count() + queue_.jobs().running_count() > 0; }

 private:
  struct Client {
    Client(Engine& engine, std::uint64_t key, Peer peer);

    Link link;
    uid_t uid;
    gid_t gid;
    std::optional<JobId> cancels_on_hangup;
    bool is_in_line = false;
    std::size_t input_bytes = 0;
    std::size_t unread_bytes = 0;
  };
  struct Watch {
    JobId job = 0;
    std::optional<Phase> told;
  };
  using ClientKey = std::uint64_t;

  struct User {
    std::deque<ClientKey> line;
    int connections = 0;
    // The sums of their clients'.
    std::size_t input_bytes = 0;
    std::size_t unread_bytes = 0;
  };

  // callers.cpp
  void await_clients();
  std::optional<Peer> accept_one();
  void accept_clients();
  void listen_to(ClientKey key);
  void line_up(ClientKey key, Client& client);
  void weigh(Client& client);
  void serve_users();
  void serve_one(ClientKey key);
  bool has_unserved() const;
  void send_replies();
  void refuse_all(const Error& error);

  // gpu_replies.cpp
  void delay_replies_for_gpus();

  // engine.cpp: the turns.
  void handle_signals();
  Result<> settle();
  Result<> store(const Effects& effects);
  Result<> store_jobs(const Effects& effects);
  std::optional<Steady::time_point> next_deadline() const;

  // reconfigure.cpp
  Result<> take_up_configuration();

  // requests.cpp. An answer of Reconfigure means that the real one comes later.
  Result<Message> answer(ClientKey key, Received& request);
  Result<> check_rights(const Client& client, const Message& request) const;
  Result<> check_jobs(const JobSelector& selector,
                      const std::function<Result<>(const JobRecord&)>& check) const;
  Result<Submitted> submit(Client& client, Submit& request);
  Result<JobList> list_history(const ListHistory& query);
  Verdicts control(const Client& client, ControlJobs request);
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
  Quotas quotas_{queue_.jobs()};
  Purger purger_{home_, ledger_, queue_};
  Reactor reactor_;
  GpuWatch gpus_{reactor_, queue_};
  Keepers keepers_{home_, lock_, reactor_, queue_, spool_, gpus_};
  ConfigLoader loader_{home_, reactor_};
  SignalSource signals_{SIGTERM, SIGINT, SIGHUP, SIGCHLD, SIGPIPE, SIGXFSZ};
  Reactor::Subscription on_signal_{reactor_, signals_.fd(), [this] { handle_signals(); }};
  Fd listener_;
  std::optional<Reactor::Subscription> on_caller_;  // absent while descriptors have run out

  ClientKey next_key_ = 0;
  std::map<ClientKey, Client> clients_;
  std::map<uid_t, User> users_;
  std::map<ClientKey, Watch> watches_;
  std::vector<std::pair<ClientKey, Message>> replies_;  // held back until the commit
  std::size_t committed_replies_ = 0;                   // the first of those
  std::vector<std::pair<ClientKey, Message>> delayed_replies_;
  bool stopping_ = false;
};

}  // namespace stoker
