#include "meter/host_share.h"

#include <sys/random.h>

#include <cmath>

#include "base/arithmetic.h"
#include "base/files.h"
#include "meter/cpus.h"
#include "meter/sysfs.h"

namespace stoker {
namespace {

constexpr std::int64_t kStretch = std::int64_t{1} << 32;
constexpr std::int64_t kStretches = std::int64_t{1} << 30;
constexpr std::int64_t kMemoryOffset = kStretch / 2;
// Each costs a walk of the kernel's whole list.
constexpr int kMostLocks = 2048;

int count_cpus(const std::string& stat) {
  const auto is_cpu = [](std::string_view line) {
    return line.starts_with("cpu") && !line.starts_with("cpu ");
  };
  const auto listed = std::ranges::count_if(split(stat, '\n'), is_cpu);
  return static_cast<int>(listed > 0 ? listed : std::max(1L, sysconf(_SC_NPROCESSORS_ONLN)));
}

// The kernel times idleness exactly, but only samples what a busy CPU does.
std::optional<Elapsed> idle_time(const std::string& stat) {
  const Strings fields = words(cut(stat, '\n').before);
  if (fields.size() < 6) return std::nullopt;
  const auto ticks = [&](int field) { return parse_number<std::int64_t>(fields[field]).value_or(0); };
  return Elapsed{static_cast<double>(ticks(4) + ticks(5)) / static_cast<double>(sysconf(_SC_CLK_TCK))};
}

}  // namespace

MeterClaim::MeterClaim(const std::string& folder, std::span<const int> cpus)
    : folder_(open_file(folder, O_RDONLY | O_DIRECTORY).value_or(Fd{})) {
  auto chance = static_cast<std::uint32_t>(Steady::now().time_since_epoch().count());
  std::ignore = getrandom(&chance, sizeof chance, GRND_NONBLOCK);
  start_ = chance % kStretches * kStretch;
  // The kernel joins neighbours into one lock.
  for (const int cpu : cpus) lock(F_RDLCK, cpu, 1);
}

void MeterClaim::lock(int type, std::int64_t offset, std::int64_t length) const {
  flock range{
      .l_type = static_cast<short>(type), .l_whence = SEEK_SET, .l_start = start_ + offset, .l_len = length};
  fcntl(folder_.get(), F_OFD_SETLK, &range);
}

void MeterClaim::claim_memory(MiB memory) {
  memory = std::clamp<MiB>(memory, 0, kMemoryOffset / 2);
  if (memory > memory_) lock(F_RDLCK, kMemoryOffset, memory);
  if (memory < memory_) lock(F_UNLCK, kMemoryOffset + memory, memory_ - memory);
  memory_ = memory;
}

RivalClaims MeterClaim::rivals() const {
  RivalClaims rivals;
  // The kernel names any one lock in a range, which leaves a range on either side to ask about.
  std::vector<std::pair<std::int64_t, std::int64_t>> unknown{{0, kStretches * kStretch}};
  for (int found = 0; !unknown.empty() && found < kMostLocks;) {
    const auto [from, to] = unknown.back();
    unknown.pop_back();
    flock other{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = from, .l_len = to - from};
    if (from >= to || fcntl(folder_.get(), F_OFD_GETLK, &other) != 0 || other.l_type == F_UNLCK) continue;
    ++found;
    unknown.emplace_back(from, other.l_start);
    if (other.l_len == 0) continue;  // to the end: not one of ours
    unknown.emplace_back(other.l_start + other.l_len, to);

    const std::int64_t first = other.l_start % kStretch;
    const std::int64_t end = first + other.l_len;
    if (first == kMemoryOffset) rivals.memory += other.l_len;
    if (end > kMaxCpusPerNode) continue;
    if (end > std::ssize(rivals.on_cpu)) rivals.on_cpu.resize(end);
    for (std::int64_t cpu = first; cpu < end; ++cpu) ++rivals.on_cpu[cpu];
  }
  return rivals;
}

double cpus_held(std::span<const int> cpus, const RivalClaims& rivals) {
  double held = 0;
  for (const int cpu : cpus) held += 1.0 / (1 + (cpu < std::ssize(rivals.on_cpu) ? rivals.on_cpu[cpu] : 0));
  return held;
}

double cpu_share(const CpuTimes& times, double held_fraction) {
  if (times.all <= Elapsed{0}) return held_fraction;
  // All three come in ticks, so over a short interval they need not fit together.
  const double idle = std::clamp(times.idle / times.all, 0.0, 1.0);
  return idle * held_fraction + std::clamp(times.job / times.all, 0.0, 1 - idle);
}

HostShare::HostShare(const SensorPlan& plan, const std::string& meter_folder)
    : stat_file_(plan.roots.proc + "/stat"),
      machine_cpus_(count_cpus(read_attribute(stat_file_))),
      installed_bytes_(installed_bytes(plan.roots)),
      is_held_(!plan.held_cpus.empty()),
      cpus_(is_held_ ? plan.held_cpus : own_affinity()),
      held_memory_bytes_(plan.held_memory_bytes),
      claim_(meter_folder, cpus_) {
  claim_.claim_memory(divide_up(held_memory_bytes_, kBytesPerMiB));
}

void HostShare::look(const ProcessSample& job) {
  const std::int64_t bytes = held_memory_bytes_ > 0 ? held_memory_bytes_ : job.memory_bytes;
  claim_.claim_memory(divide_up(bytes, kBytesPerMiB));
  const RivalClaims rivals = claim_.rivals();
  const std::int64_t all_bytes =
      std::max({installed_bytes_, bytes + rivals.memory * kBytesPerMiB, kBytesPerMiB});
  now_ = {.at = Steady::now(),
          .idle = idle_time(read_sensor_file(stat_file_).value_or("")).value_or(now_.idle),
          .job_cpu = job.user_cpu + job.system_cpu,
          .cpu_fraction = std::min(1.0, cpus_held(cpus_, rivals) / machine_cpus_),
          .memory_fraction = static_cast<double>(bytes) / static_cast<double>(all_bytes),
          .has_machine = is_held_ && std::ssize(cpus_) >= machine_cpus_ && rivals.is_empty()};
}

// Nobody knows when in the interval a rival came or went, so the smaller holding counts.
double HostShare::share_since(const Moment& before, HostEnergySample::Part part) const {
  if (part == HostEnergySample::Part::Cpu) {
    return cpu_share(
        {(now_.at - before.at) * machine_cpus_, now_.idle - before.idle, now_.job_cpu - before.job_cpu},
        std::min(before.cpu_fraction, now_.cpu_fraction));
  }
  return held_memory_bytes_ > 0 ? std::min(before.memory_fraction, now_.memory_fraction)
                                : (before.memory_fraction + now_.memory_fraction) / 2;
}

void HostShare::apportion(const HostReading& reading, std::vector<RecordingEntry>& entries) {
  Account& account = accounts_.try_emplace(reading.part, Account{now_, reading.at}).first->second;
  const bool is_whole = account.since.has_machine && now_.has_machine;
  const double step = reading.joules - account.meter_joules;
  if (!is_whole) account.basis = std::max(account.basis, Basis::Apportioned);
  if (reading.has_gap) account.basis = Basis::Estimated;
  if (reading.joules == 0) return;

  if (account.meter_joules == 0)
    entries.emplace_back(HostEnergySample{reading.part, account.first_at, 0, account.basis});
  // The use of the machine is matched with the energy only once the counter has caught up with it.
  if (step > 0) {
    account.joules += step * (is_whole ? 1 : share_since(account.since, reading.part));
    account.meter_joules = reading.joules;
    account.since = now_;
  }
  entries.emplace_back(HostEnergySample{reading.part, reading.at, std::llround(account.joules * 1000),
                                        std::exchange(account.basis, Basis::Measured)});
}

}  // namespace stoker
