// Whether a log that stamps its lines had stopped advancing long before Slurm ended the job.
#pragma once

#include "base/clock.h"
#include "base/text.h"

namespace stoker::explain {

struct Silence {
  Seconds length{0};
  std::int64_t line = 0;
  std::string last_words;
};

// `ending` is Slurm's line, which has that number and follows `preceding`.
std::optional<Silence> silence_before(std::string_view preceding, std::int64_t number,
                                      std::string_view ending);

}  // namespace stoker::explain
