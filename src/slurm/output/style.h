// What the same records may look different by: the clock, the user's settings and the terminal.
#pragma once

#include "model/units.h"
#include "slurm/output/cell.h"

namespace stoker::output {

struct Units {
  bool convert = true;  // 2048M reads 2G
  char fixed = 0;       // one of kSizeUnits; wins over `convert`
};

inline constexpr std::string_view kSizeUnits = "KMGTP";

// `count` is in `unit`, which is K or M.
std::string format_size(std::int64_t count, char unit, Units units);

struct Style {
  Time now;
  std::string time_format;  // as SLURM_TIME_FORMAT: empty, "standard", "relative" or a strftime pattern
  Units units;
  bool header = true;
  bool expand_patterns = false;  // of log names
  bool for_terminal = false;     // other people's text goes through printable()

  // An absent time sorts last.
  Cell date(std::optional<Time> time, const char* absent) const;
  Cell size(MiB mebibytes) const { return ranked(format_size(mebibytes, 'M', units), mebibytes); }
  // The line that stands above a long or repeated listing.
  std::string time_stamp() const;
};

Cell short_duration(Millis duration);
Cell short_limit(Minutes limit);
Cell long_duration(Millis duration);
// The number, or UNLIMITED.
Cell count_limit(int limit);
Cell hosts(std::span<const std::string> names);

}  // namespace stoker::output
