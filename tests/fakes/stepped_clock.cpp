// For LD_PRELOAD: a wall clock that is ahead by the seconds in the file $STEPPED_CLOCK, a native 64-bit
// integer. Writing there steps the clock of every process at once. The other clocks are the kernel's.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <ctime>

namespace {

const volatile std::int64_t* seconds_ahead = nullptr;

// At once, since the process may have no descriptor to spare later.
__attribute__((constructor)) void map_offset() {
  const char* path = std::getenv("STEPPED_CLOCK");
  const int file = path != nullptr ? open(path, O_RDONLY | O_CLOEXEC) : -1;
  if (file < 0) return;
  void* mapped = mmap(nullptr, sizeof *seconds_ahead, PROT_READ, MAP_SHARED, file, 0);
  if (mapped != MAP_FAILED) seconds_ahead = static_cast<std::int64_t*>(mapped);
  close(file);
}

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved ones
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  // Not through dlsym, which uses the heap: a sanitizer's allocator calls this with its lock held.
  const auto verdict = static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  if (clock == CLOCK_REALTIME && seconds_ahead != nullptr) time->tv_sec += *seconds_ahead;
  return verdict;
}
