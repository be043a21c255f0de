#include "engine/serve.h"

#include <sys/file.h>
#include <sys/stat.h>

#include <thread>

#include "base/console.h"
#include "base/files.h"
#include "base/process.h"
#include "engine/cluster_source.h"
#include "engine/engine.h"
#include "engine/sharing.h"
#include "keeper/cgroup.h"
#include "slurm/quantities.h"

namespace stoker {
namespace {

constexpr Minutes kIdleLimit{10};
constexpr Seconds kDetectionPatience{30};
constexpr Seconds kLockPatience{20};
constexpr off_t kMaxLogBytes = kBytesPerMiB;

// Empty when another engine is serving. The lock may also be held by one that is starting or
// stopping, or by a launch that a dead one left in flight.
Result<std::optional<Fd>> take_lock(const Home& home) {
  Fd lock = TRY(open_file(home.engine_lock(), O_RDWR | O_CREAT, 0600));
  const auto deadline = Steady::now() + kLockPatience + kDetectionPatience;
  while (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK)
      return fail_errno("cannot lock {}", home.engine_lock())
          .advise("Set STOKER_HOME to a folder on a local disk.");
    if (connect_to(home.socket())) return std::nullopt;
    if (Steady::now() > deadline) {
      return fail("another process holds {} but does not answer on {}", home.engine_lock(), home.socket())
          .advise("If the socket was deleted, end the old engine; running jobs go on without it.");
    }
    std::this_thread::sleep_for(2ms);
  }
  return lock;
}

Result<> furnish(const Home& home) {
  TRY(make_folders(home.spool()));
  TRY(make_folders(home.keepers()));
  TRY(link_names(home.commands(), kSlurmCommands));
  TRY(link_names(home.commands(), kSiteCommands));
  TRY(link_names(home.commands(), std::array<std::string_view, 1>{"stoker"}));
  TRY(link_names(home.module_stand_in(), kModuleCommands));
  if (exists(home.barrier())) return {};
  // Slurm quotes the line that it cannot parse.
  return replace_file(
      home.barrier(),
      "This job runs under stoker, not Slurm: put $STOKER_ENGINE/bin back at the front of PATH\n");
}

// A slip in slurm.conf must not cut the user off from jobs that are under way.
Result<Cluster> cluster_to_serve(const Home& home, Ledger& ledger) {
  auto cluster = load_own_cluster(home);
  const std::string saved = read_file(home.last_good_cluster()).value_or("");
  if (cluster) {
    if (const std::string bytes = encoded(*cluster); bytes != saved)
      std::ignore = replace_file(home.last_good_cluster(), bytes);
    return cluster;
  }
  auto last_good = decode<Cluster>(saved);
  if (!last_good || TRY(ledger.current_jobs(Time::max())).empty()) return cluster;
  last_good->is_shared = home.is_shared;
  remark(
      "warning: {}\nwarning: going on with the cluster as it was, for the jobs in the queue. Mend the file, "
      "then run `scontrol reconfigure`.",
      cluster.error().message);
  return *std::move(last_good);
}

// After a ledger was moved away, a new job must not take over an old one's recording.
JobId first_id_without_files(const Home& home) {
  JobId highest = 0;
  for (const std::string& name : list_folder(folder_of(home.recording(0, 0))))
    highest = std::max(highest, parse_number<JobId>(cut(name, '.').before).value_or(0));
  return highest + 1;
}

std::string take_cgroup() {
  auto cgroup = claim_own_cgroup(MachineRoots::current().sys + "/fs/cgroup",
                                 read_file("/proc/self/cgroup").value_or(""));
  if (!cgroup)
    remark("warning: jobs are held to their memory and CPUs by sampling, since {}", cgroup.error().message);
  return cgroup.value_or("");
}

Result<> log_to_file(const Home& home) {
  struct stat status {};
  const bool is_long = stat(home.log().c_str(), &status) == 0 && status.st_size > kMaxLogBytes;
  const Fd log = TRY(open_log(home.log(), is_long));
  dup2(log.get(), STDERR_FILENO);
  set_program_name(fmt::format("engine {} started {}", getpid(), format_date(wall_clock())));
  return {};
}

}  // namespace

// In a child: NVIDIA's library starts threads, takes tens of megabytes, and hangs with its driver.
Machine look_at_hardware() {
  const auto bytes = capture(
      [] {
        Machine machine = detect_machine(MachineRoots::current());
        return write_all(STDOUT_FILENO,
                         encoded<Message>(Hardware{std::move(machine.node), std::move(machine.gpu_files),
                                                   std::move(machine.warnings)}))
                   ? 0
                   : 1;
      },
      kDetectionPatience);
  auto message = bytes ? decode<Message>(*bytes) : std::nullopt;
  if (auto* hardware = message ? message->as<Hardware>() : nullptr) {
    return {std::move(hardware->node), std::move(hardware->gpu_files), std::move(hardware->warnings)};
  }
  Machine machine = detect_machine_without_nvidia(MachineRoots::current());
  machine.warnings.push_back(
      fmt::format("NVIDIA GPUs are left out, because asking their driver failed: {}. When nvidia-smi works "
                  "again, run `scontrol reconfigure`.",
                  bytes ? "it made no sense" : bytes.error().message));
  return machine;
}

Result<Cluster> load_own_cluster(const Home& home, Strings* warnings) {
  Cluster cluster = TRY(load_cluster(home.config, [&] {
    Machine machine = look_at_hardware();
    for (const std::string& warning : machine.warnings) remark("warning: {}", warning);
    if (warnings != nullptr) *warnings = machine.warnings;
    return machine;
  }));
  cluster.is_shared = home.is_shared;
  return cluster;
}

Result<> serve(const Home& home, EngineMode mode) {
  umask(077);
  lift_soft_limits();
  std::optional<Fd> lock = TRY(take_lock(home));
  if (!lock && mode == EngineMode::Detached) return {};
  if (!lock)
    return fail("an engine is already running for {}", home.state).advise("`stoker engine stop` ends it.");

  const std::string cgroup = mode == EngineMode::Service ? take_cgroup() : "";
  TRY(furnish(home));
  const auto durability =
      exists(home.disposable_mark()) ? Ledger::Durability::Disposable : Ledger::Durability::Lasting;
  Ledger ledger = TRY(Ledger::open(home.ledger(), boot_id(), durability));
  if (ledger.first_free_id() == 1) ledger.skip_ids_below(first_id_without_files(home));
  Cluster cluster = TRY(cluster_to_serve(home, ledger));

  const bool is_detached = mode == EngineMode::Detached;
  Engine engine{home, *std::move(lock), std::move(cluster), std::move(ledger),
                is_detached ? std::optional{kIdleLimit} : std::nullopt};
  if (home.is_shared) TRY(open_to_users(home));
  TRY(engine.recover(cgroup));
  if (is_detached) TRY(log_to_file(home));
  if (home.is_shared) remark("serving the users of this machine, from {}", home.state);
  TRY(engine.serve());
  // So a trial by hand leaves the machine as it was.
  if (home.is_shared && mode != EngineMode::Service && !engine.has_jobs()) close_to_users(home);
  return {};
}

}  // namespace stoker
