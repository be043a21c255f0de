// For LD_PRELOAD: a raw clock that moves only when a fake GPU has worked, so that a bandwidth is exact
// however busy the machine is. The other clocks are the kernel's.
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <ctime>

namespace {
std::int64_t elapsed_nanoseconds = 0;
}  // namespace

extern "C" void fake_clock_advance(std::int64_t nanoseconds) { elapsed_nanoseconds += nanoseconds; }

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved ones
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  if (clock != CLOCK_MONOTONIC_RAW) return static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  *time = {elapsed_nanoseconds / 1'000'000'000, elapsed_nanoseconds % 1'000'000'000};
  return 0;
}
