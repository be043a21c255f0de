// Which processes have appeared since a moment ago, without listing /proc.
//
// Every job's meter needs that at every sample, so a listing would cost the square of the number of jobs. But
// the kernel gives out ids in turn: unless it can have gone all the way round, the new ones lie between the
// last id then and the last id now.
#pragma once

#include <deque>

#include "base/process_table.h"

namespace stoker {

struct PidCounter {
  pid_t last = 0;
  std::int64_t forks = 0;  // since the boot
  std::int64_t tasks = 0;  // alive, whose ids are skipped
  pid_t limit = 0;
};

// The ids given out in between. Absent if that is not certain, or if a listing would be cheaper.
std::optional<std::vector<pid_t>> ids_between(const PidCounter& then, const PidCounter& now);

class Newborns {
 public:
  // The first look reaches back to this process, if it is young.
  explicit Newborns(pid_t eldest);

  // The living processes that appeared since the look before the last: one that was missed while it was being
  // born, or was losing its parent, gets a second chance. Absent when /proc must be listed.
  std::optional<std::vector<pid_t>> look();

 private:
  std::deque<PidCounter> looks_;
  int looks_taken_ = 0;
};

}  // namespace stoker
