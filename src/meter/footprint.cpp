#include "meter/footprint.h"

#include "base/files.h"

namespace stoker {
namespace {

std::optional<std::int64_t> kibibytes_after(const std::string& path, std::string_view key) {
  const std::string text = read_file(path).value_or("");
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with(key)) continue;
    return parse_number<std::int64_t>(cut(trim(line.substr(key.size())), ' ').before);
  }
  return std::nullopt;
}

Millis to_millis(timeval time) { return Seconds{time.tv_sec} + Millis{time.tv_usec / 1000}; }

}  // namespace

std::int64_t memory_of(pid_t pid, const std::string& proc_root) {
  auto size = kibibytes_after(fmt::format("{}/{}/smaps_rollup", proc_root, pid), "Pss:");
  if (!size) size = kibibytes_after(fmt::format("{}/{}/status", proc_root, pid), "VmRSS:");
  return size.value_or(0) * 1024;
}

Usage usage_from(const rusage& counted) {
  return {to_millis(counted.ru_utime), to_millis(counted.ru_stime), std::int64_t{counted.ru_maxrss} * 1024};
}

std::chrono::nanoseconds own_cpu_time() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return Seconds{used.tv_sec} + std::chrono::nanoseconds{used.tv_nsec};
}

Millis sampling_interval(Millis job_age, std::chrono::nanoseconds last_cost) {
  return std::max(std::clamp<Millis>(job_age / 3, 200ms, 10s), std::chrono::ceil<Millis>(last_cost * 200));
}

}  // namespace stoker
