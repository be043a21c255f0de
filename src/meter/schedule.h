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

enum class Beat {
  Clock,  // jobs that share a power meter must divide the same readings between them
  Own,  // on virtual nodes there may be hundreds to a core, which would stall the machine if all woke at once
};

// Often at first, so that short jobs are seen. Later on the beat.
inline Steady::time_point next_sample(Steady::time_point started, Steady::time_point now, Millis interval,
                                      Beat beat = Beat::Clock) {
  const Steady::duration age = now - started;
  if (age >= 1min) return now + interval - (beat == Beat::Clock ? now.time_since_epoch() : age) % interval;
  return now + std::min<Steady::duration>(interval, std::clamp<Steady::duration>(age / 10, 250ms, 2s));
}

}  // namespace stoker
