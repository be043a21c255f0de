// Deletes the jobs and recordings that stoker.conf no longer keeps. A round begins only when the engine is
// awake anyway. Jobs go a few at a time between its turns, and recordings in a child.
#pragma once

#include "engine/home.h"
#include "engine/ledger.h"
#include "engine/queue.h"

namespace stoker {

class Purger {
 public:
  Purger(const Home& home, Ledger& ledger, const Queue& queue)
      : home_(home), ledger_(ledger), queue_(queue) {}

  // Between turns, when all is committed.
  void work();
  // Empty unless a round is under way.
  std::optional<Steady::time_point> due() const { return purge_ ? std::optional{due_} : std::nullopt; }
  // When the settings may have changed.
  void start_over();

 private:
  void begin_round();
  void remove_recordings(Time before) const;

  const Home& home_;
  Ledger& ledger_;
  const Queue& queue_;
  std::optional<Ledger::Purge> purge_;
  Steady::time_point due_ = Steady::now();
};

}  // namespace stoker
