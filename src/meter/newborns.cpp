#include "meter/newborns.h"

#include <linux/magic.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <ctime>

#include "meter/sysfs.h"

namespace stoker {
namespace {

// Asking for an id costs a fiftieth of reading a process.
constexpr std::int64_t kMostIds = 8192;
// A process that was missed all the same, since its id was chosen for it or it could not be read, is found
// then.
constexpr int kLooksBetweenListings = 64;
// Too short for the ids to go round.
constexpr Seconds kYouth{1};

// A container may have files of its own mounted over the kernel's.
std::string kernels_own(const char* path) {
  struct statfs system {};
  return statfs(path, &system) == 0 && system.f_type == PROC_SUPER_MAGIC ? read_attribute(path) : "";
}

std::optional<PidCounter> read_pid_counter() {
  // It ends in "RUNNING/TASKS LAST".
  const std::string load = kernels_own("/proc/loadavg");
  const auto [tasks, last] = cut(cut(load, '/').after.value_or(""), ' ');
  const PidCounter counter{
      parse_number<pid_t>(last.value_or("")).value_or(0),
      parse_number<std::int64_t>(labelled(kernels_own("/proc/stat"), "processes")).value_or(0),
      parse_number(tasks).value_or(0),
      parse_number<pid_t>(kernels_own("/proc/sys/kernel/pid_max")).value_or(0)};
  const bool is_whole = counter.last > 0 && counter.forks > 0 && counter.tasks > 0 && counter.limit > 0;
  return is_whole ? std::optional{counter} : std::nullopt;
}

bool is_young(const Process& process) {
  timespec since_boot{};
  clock_gettime(CLOCK_BOOTTIME, &since_boot);
  const Millis born{process.id.start_ticks * 1000 / sysconf(_SC_CLK_TCK)};
  return Seconds{since_boot.tv_sec} + std::chrono::nanoseconds{since_boot.tv_nsec} - born < kYouth;
}

// And not one of a process's other threads, which /proc also shows when it is asked.
bool is_process(pid_t id) { return syscall(SYS_tgkill, id, id, 0) == 0 || errno != ESRCH; }

}  // namespace

std::optional<std::vector<pid_t>> ids_between(const PidCounter& then, const PidCounter& now) {
  const std::int64_t count = (now.last - then.last + now.limit) % now.limit;
  const bool may_have_gone_round = now.forks - then.forks + then.tasks > now.limit / 2;
  if (then.limit != now.limit || may_have_gone_round || count > kMostIds) return std::nullopt;
  std::vector<pid_t> ids;
  for (pid_t step = 1; step <= count; ++step) {
    if (const pid_t id = (then.last + step) % now.limit; id != 0) ids.push_back(id);
  }
  return ids;
}

Newborns::Newborns(pid_t eldest) {
  const auto process = read_process(eldest);
  auto counter = process && is_young(*process) ? read_pid_counter() : std::nullopt;
  if (!counter) return;
  counter->last = eldest;
  looks_.push_back(*counter);
}

std::optional<std::vector<pid_t>> Newborns::look() {
  const auto now = read_pid_counter();
  if (!now) return std::nullopt;
  const bool is_listing_due = ++looks_taken_ % kLooksBetweenListings == 0;
  auto ids = looks_.empty() || is_listing_due ? std::nullopt : ids_between(looks_.front(), *now);
  looks_.push_back(*now);
  if (looks_.size() > 2) looks_.pop_front();
  if (ids) std::erase_if(*ids, [](pid_t id) { return !is_process(id); });
  return ids;
}

}  // namespace stoker
