#pragma once

#include <chrono>
#include <string>

namespace stoker {

using namespace std::chrono_literals;

using Millis = std::chrono::milliseconds;
using Seconds = std::chrono::seconds;
using Minutes = std::chrono::minutes;
using Time = std::chrono::sys_time<Millis>;
// For time-outs: it does not follow a stepped clock, and stands still while a laptop sleeps.
using Steady = std::chrono::steady_clock;

inline Time wall_clock() { return std::chrono::floor<Millis>(std::chrono::system_clock::now()); }

inline std::int64_t unix_seconds(Time time) {
  return std::chrono::floor<Seconds>(time).time_since_epoch().count();
}

inline double in_seconds(Millis duration) { return std::chrono::duration<double>{duration}.count(); }

// strftime in the local time zone.
std::string format_local(Time time, const char* pattern);

}  // namespace stoker
