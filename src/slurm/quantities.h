// Durations, dates and sizes as Slurm reads and writes them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/units.h"

namespace stoker {

// M, M:S, H:M:S, D-H, D-H:M, D-H:M:S, UNLIMITED, INFINITE or -1. Seconds round up to a minute.
std::optional<Minutes> parse_time_limit(std::string_view text);
// The same to the second, without the words for no limit.
std::optional<Seconds> parse_duration(std::string_view text);

// As squeue and sinfo write it: 0:05, 1:30:00, 3-00:00:00.
std::string format_short_duration(Seconds duration);
// As scontrol and sacct write it: 00:00:05, 01:30:00, 3-00:00:00.
std::string format_duration(Seconds duration);
// The same two, or UNLIMITED.
std::string format_short_limit(Minutes limit);
std::string format_limit(Minutes limit);

// Which day a bare time of day means.
enum class Tense { Future, Past };

// now[+-COUNT[UNIT]], today, tomorrow, midnight, noon, elevenses, fika, teatime, HH:MM[:SS][AM|PM],
// YYYY-MM-DD[THH:MM[:SS]], MMDD[YY], MM/DD[/YY][-HH:MM[:SS]] or MM.DD[.YY], in the local time zone.
std::optional<Time> parse_date(std::string_view original, Time now, Tense tense);
// 2026-01-31T09:00:00, in the local time zone.
std::string format_date(Time time);

// A whole number with K, M, G or T, and B if one likes; mebibytes without a unit.
std::optional<MiB> parse_memory(std::string_view text);
// As Slurm writes a request: 100M, 32G, 1.50G, 29000M.
std::string format_memory(MiB size);

// A name with or without SIG, in any case, or a number.
std::optional<int> parse_signal(std::string_view text);

}  // namespace stoker
