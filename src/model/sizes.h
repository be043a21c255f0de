// Amounts for people to read. Slurm's own spellings are in slurm/quantities.h.
#pragma once

#include <string>

#include "model/units.h"

namespace stoker {

// 812 KiB, 3.4 MiB, 200 GiB.
std::string human_bytes(std::int64_t bytes);
inline std::string human_memory(MiB size) { return human_bytes(size * kBytesPerMiB); }

// 12 ms, 2.4 s, 42 s, 3 min 20 s, 2 h 5 min, 3 d 4 h.
std::string human_duration(Millis duration);

}  // namespace stoker
