// Notices when a job leaves a GPU without work for too long. Pure: readings and the time go in.
#pragma once

#include "model/cluster.h"

namespace stoker {

// What the job's meter must keep to, whatever the job asks for: `usual`, unless the policy needs more.
Millis interval_under(const Upkeep& policy, Millis usual);

class IdleWatch {
 public:
  struct Verdict {
    bool ends_job = false;
    std::string text;
  };

  explicit IdleWatch(const Upkeep& policy);

  // How busy each GPU is. One without a reading starts afresh, as do all after a gap in the readings. A job
  // is never ended without a warning, and the whole time that the warning gave it.
  std::optional<Verdict> take(std::span<const std::optional<int>> percents, Steady::time_point now);

 private:
  struct Spell {
    Steady::time_point began;
    std::optional<Steady::time_point> warned;
  };

  std::optional<Millis> warning_;
  std::optional<Millis> limit_;
  Millis longest_gap_;
  Steady::time_point last_;
  std::vector<std::optional<Spell>> spells_;
};

}  // namespace stoker
