#include "keeper/limit_watch.h"

#include <sched.h>

#include "base/files.h"
#include "base/privilege.h"
#include "meter/footprint.h"

namespace stoker {
namespace {

constexpr Millis kShortestRest{200};
constexpr Seconds kLongestRest{20};
constexpr int kRestForEachLook = 100;

// The sum of the entries with those labels, which /proc gives in kB.
std::optional<std::int64_t> bytes_under(pid_t pid, std::string_view file, const Strings& labels) {
  const Strings items = words(read_file(fmt::format("/proc/{}/{}", pid, file)).value_or(""));
  std::optional<std::int64_t> sum;
  for (std::size_t i = 0; i + 1 < items.size(); ++i) {
    if (contains(labels, items[i]))
      sum = sum.value_or(0) + parse_number<std::int64_t>(items[i + 1]).value_or(0) * 1024;
  }
  return sum;
}

// Pages of files are left out, since the kernel can take them back: a job may map a data set of any size.
std::int64_t resident_bytes(pid_t pid) {
  return bytes_under(pid, "status", {"RssAnon:", "RssShmem:"}).value_or(0);
}

// With pages that several share counted once, which takes a walk of the page tables.
std::int64_t proportional_bytes(const Process& process) {
  if (borrows_memory(process)) return 0;
  const pid_t pid = process.id.pid;
  const auto share = bytes_under(pid, "smaps_rollup", {"Pss_Anon:", "Pss_Shmem:"});
  return share ? *share : std::min(memory_of(pid), resident_bytes(pid));
}

void hold_to(const cpu_set_t& allowed, pid_t pid) {
  for (const std::string& name : list_folder(fmt::format("/proc/{}/task", pid))) {
    const pid_t thread = parse_number(name).value_or(pid);
    cpu_set_t has;
    cpu_set_t may_keep;
    if (sched_getaffinity(thread, sizeof has, &has) != 0) continue;
    CPU_AND(&may_keep, &has, &allowed);
    if (!CPU_EQUAL(&may_keep, &has))
      sched_setaffinity(thread, sizeof has, CPU_COUNT(&may_keep) > 0 ? &may_keep : &allowed);
  }
}

}  // namespace

LimitWatch::LimitWatch(std::int64_t memory_bytes, std::vector<int> cpus)
    : memory_bytes_(memory_bytes), cpus_(std::move(cpus)), due_(Steady::now() + kShortestRest) {}

std::optional<std::int64_t> LimitWatch::look() {
  const auto worked_before = own_cpu_time();
  // A process can close its entries in /proc to its own user.
  const AsRoot as_root;
  const std::vector<Process> family = own_descendants();
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  for (const int cpu : cpus_) CPU_SET(cpu, &allowed);
  std::int64_t used = 0;
  for (const Process& process : family) {
    if (!cpus_.empty()) hold_to(allowed, process.id.pid);
    used += resident_bytes(process.id.pid);
  }
  const auto is_over = [&] { return memory_bytes_ > 0 && used > memory_bytes_; };
  if (is_over()) {
    used = 0;
    for (const Process& process : family) used += proportional_bytes(process);
  }
  due_ = Steady::now() + std::clamp<Steady::duration>(kRestForEachLook * (own_cpu_time() - worked_before),
                                                      kShortestRest, kLongestRest);
  return is_over() ? std::optional{used} : std::nullopt;
}

}  // namespace stoker
