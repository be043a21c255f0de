// A meter that follows a killed one counts energy from 0 again. This makes its counters go on from the
// recorded ones, with the time between at the mean power so far, and marked as a guess. Pure.
#pragma once

#include <map>

#include "model/recording.h"

namespace stoker {

class Resumption {
 public:
  // Each entry of the earlier meter, in order.
  void learn(const RecordingEntry& entry);
  // Each of the new one's.
  void carry_on(RecordingEntry& entry);

 private:
  struct Counter {
    Millis first_at{0};
    Millis last_at{0};
    std::int64_t millijoules = 0;
    std::int64_t guessed_milliseconds = 0;
    bool is_bridged = false;

    // False if that has been done already.
    bool bridge(Millis until);
  };

  std::map<int, Counter> gpus_;
  std::map<HostEnergySample::Part, Counter> host_;
};

}  // namespace stoker
