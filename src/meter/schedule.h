// When a job is sampled.
#pragma once

#include "model/job_request.h"

namespace stoker {

inline constexpr Millis kUsualInterval = 10s;

// By --acctg-freq or --profile. 0: only at the start and the end.
inline Millis interval_for(const JobRequest& request) {
  return request.sample_interval            ? *request.sample_interval
         : request.profile.value_or(0) != 0 ? 1s
                                            : kUsualInterval;
}

// Often at first, so that short jobs are seen. Later on the clock's own multiples, so that the jobs that
// share a power meter divide the same readings between them.
inline Steady::time_point next_sample(Steady::time_point started, Steady::time_point now, Millis interval) {
  const Steady::duration age = now - started;
  if (age >= 1min) return now + interval - now.time_since_epoch() % interval;
  return now + std::min<Steady::duration>(interval, std::clamp<Steady::duration>(age / 10, 250ms, 2s));
}

}  // namespace stoker
