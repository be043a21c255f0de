#include "meter/footprint.h"

#include <linux/kcmp.h>
#include <sys/syscall.h>

#include "base/files.h"
#include "meter/sysfs.h"

namespace stoker {
namespace {

// These files come whole in one read.
std::string read_proc(pid_t pid, std::string_view name, std::string_view proc_root = "/proc") {
  const Fd file{open(fmt::format("{}/{}/{}", proc_root, pid, name).c_str(), O_RDONLY | O_CLOEXEC)};
  std::string text;
  if (file) read_some(file.get(), text);
  return text;
}

std::optional<std::int64_t> number_after(std::string_view text, std::string_view label) {
  return parse_number<std::int64_t>(cut(labelled(text, label), ' ').before);
}

std::int64_t nth_number(std::string_view text, std::size_t position) {
  const auto fields = split(text, ' ');
  return position < fields.size() ? parse_number<std::int64_t>(fields[position]).value_or(0) : 0;
}

Millis to_millis(timeval time) { return Seconds{time.tv_sec} + Millis{time.tv_usec / 1000}; }

}  // namespace

std::int64_t memory_of(pid_t pid, const std::string& proc_root) {
  auto size = number_after(read_proc(pid, "smaps_rollup", proc_root), "Pss:");
  if (!size) size = number_after(read_proc(pid, "status", proc_root), "VmRSS:");
  return size.value_or(0) * 1024;
}

ResidentMemory resident_memory_of(pid_t pid) {
  const std::string pages = read_proc(pid, "statm");
  const std::int64_t resident = nth_number(pages, 1);
  const std::int64_t page_bytes = sysconf(_SC_PAGESIZE);
  return {resident * page_bytes, (resident - nth_number(pages, 2)) * page_bytes};
}

std::int64_t peak_memory_of(pid_t pid) {
  return number_after(read_proc(pid, "status"), "VmHWM:").value_or(0) * 1024;
}

bool is_bare_fork(pid_t pid) {
  constexpr std::size_t kFlagsAfterName = 7;
  constexpr std::int64_t kForkedWithoutExec = 0x40;
  const std::string stat = read_proc(pid, "stat");
  return (nth_number(std::string_view{stat}.substr(stat.rfind(')') + 1), kFlagsAfterName) &
          kForkedWithoutExec) != 0;
}

bool borrows_memory(const Process& process) {
  const long order = syscall(SYS_kcmp, process.id.pid, process.parent, KCMP_VM, 0, 0);
  // A true fork never has all its parent's pages of files mapped.
  return order >= 0 ? order == 0 : read_proc(process.id.pid, "statm") == read_proc(process.parent, "statm");
}

Usage usage_of(const Process& process) {
  const std::string traffic = read_proc(process.id.pid, "io");
  return {.user_cpu = process.user_cpu,
          .system_cpu = process.system_cpu,
          .read_bytes = number_after(traffic, "read_bytes:").value_or(0),
          .written_bytes = number_after(traffic, "write_bytes:").value_or(0)};
}

Usage usage_from(const rusage& counted) {
  constexpr std::int64_t kBlockBytes = 512;
  return {.user_cpu = to_millis(counted.ru_utime),
          .system_cpu = to_millis(counted.ru_stime),
          .peak_memory_bytes = std::int64_t{counted.ru_maxrss} * 1024,
          .read_bytes = counted.ru_inblock * kBlockBytes,
          .written_bytes = counted.ru_oublock * kBlockBytes};
}

Usage usage_of_children() {
  rusage counted{};
  getrusage(RUSAGE_CHILDREN, &counted);
  return usage_from(counted);
}

void add_usage(Usage& sum, const Usage& more) {
  sum.user_cpu += more.user_cpu;
  sum.system_cpu += more.system_cpu;
  sum.peak_memory_bytes = std::max(sum.peak_memory_bytes, more.peak_memory_bytes);
  sum.read_bytes += more.read_bytes;
  sum.written_bytes += more.written_bytes;
}

std::chrono::nanoseconds own_cpu_time() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return Seconds{used.tv_sec} + std::chrono::nanoseconds{used.tv_nsec};
}

}  // namespace stoker
