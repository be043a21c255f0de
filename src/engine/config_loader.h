// Reads the configuration and looks at the hardware for a running engine. It does so in a child, since a
// driver, a directory service or a file system may take its time.
#pragma once

#include "base/fd.h"
#include "engine/home.h"
#include "engine/reactor.h"
#include "wire/engine_messages.h"

namespace stoker {

class ConfigLoader {
 public:
  // Whom to answer. A signal asks as nobody.
  using Asker = std::optional<std::uint64_t>;
  struct Load {
    Result<LoadedCluster> loaded;
    std::vector<Asker> askers;
  };

  ConfigLoader(const Home& home, Reactor& reactor) : home_(home), reactor_(reactor) {}

  // A load that is under way may have read the files already, so this asker waits for the next.
  void ask(Asker asker) { waiting_.push_back(asker); }
  // Gives a load that has ended, and starts the next. Call it at every turn.
  std::optional<Load> take();

 private:
  Result<> start();
  void read();

  const Home& home_;
  Reactor& reactor_;
  std::vector<Asker> waiting_;
  std::vector<Asker> served_;  // by the load that is under way
  Fd pipe_;
  std::optional<Reactor::Subscription> on_output_;  // until the child has gone
  std::string output_;
};

}  // namespace stoker
