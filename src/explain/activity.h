// What a recording shows of a job's last stretch.
#pragma once

#include "model/job_report.h"

namespace stoker::explain {

// A pause of less is normal: a checkpoint, an evaluation, a compiler.
inline constexpr Minutes kLongPause{10};

struct Idleness {
  std::string what;  // "Its GPUs", or "gpu002 GPU 1"
  Millis length{0};
  bool is_total = false;  // else others are busy, as ranks are that wait in a collective
  std::string node;       // where that is one node
};

// Nothing unless some GPUs, or where none was ever used some nodes' CPUs, have been idle for a long pause.
// A part that was never used is no sign of a hang while others work.
std::optional<Idleness> find_idleness(const JobReport& report);

}  // namespace stoker::explain
