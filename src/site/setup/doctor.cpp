#include "site/setup/doctor.h"

#include <map>

#include "base/files.h"
#include "slurm/config_syntax.h"
#include "slurm/hostlist.h"

namespace stoker {
namespace {

// munge refuses a credential that is five minutes old, or five minutes early.
constexpr Seconds kLargestSkew{120};
constexpr Seconds kHarmlessSkew{5};
constexpr std::string_view kRunInitAgain = "If the machine has changed, run `stoker cluster init` again.";
constexpr std::string_view kKeepTime = "Run a time service here and on the controller: apt install chrony";

// The findings of one check.
class Checkup {
 public:
  Checkup(std::vector<HealthFinding>& findings, std::string_view check, bool may_drain = true)
      : findings_(findings), check_(check), may_drain_(may_drain) {}

  void fault(std::string message, std::string_view remedy) { add(Health::Fault, std::move(message), remedy); }
  void warn(std::string message, std::string_view remedy) {
    add(Health::Warning, std::move(message), remedy);
  }
  void skip(std::string why) { add(Health::Skipped, std::move(why)); }
  // Unless something has been said already.
  void pass(std::string message) {
    if (!contains(findings_, check_, &HealthFinding::check)) add(Health::Ok, std::move(message));
  }

 private:
  void add(Health health, std::string message, std::string_view remedy = {}) {
    findings_.push_back({check_, health, std::move(message), std::string{remedy}, may_drain_});
  }

  std::vector<HealthFinding>& findings_;
  std::string_view check_;
  bool may_drain_;
};

void check_size(Checkup check, const NodeDeclaration& node, const Node& machine) {
  const int cpus = node.cpus.value_or(node.boards * node.sockets_per_board.value_or(1) *
                                      node.cores_per_socket.value_or(1) * node.threads_per_core.value_or(1));
  if (machine.cpus < cpus) {
    check.fault(fmt::format("{} online, but {} declares {}", counted(machine.cpus, "CPU"), node.place, cpus),
                fmt::format("See whether lscpu lists CPUs as off-line. {}", kRunInitAgain));
  }
  // Slurm lets a cloud node have a tenth less.
  const MiB declared = node.memory.value_or(1);
  if (machine.memory < (node.state == "CLOUD" ? declared - declared / 10 : declared)) {
    check.fault(fmt::format("{} MiB of memory, but {} declares {}", machine.memory, node.place, declared),
                fmt::format("Look for a failed module in dmesg. {}", kRunInitAgain));
  }
  check.pass(fmt::format("{} and {} MiB", counted(machine.cpus, "CPU"), machine.memory));
}

void check_gpu_count(Checkup check, const NodeDeclaration& node, const Machine& machine) {
  const std::int64_t found = std::ssize(machine.node.gpus);
  const std::int64_t declared = node.gres.gpus.empty() ? 0 : std::ssize(node.gpus);
  const std::string counts = fmt::format("{} found, {} declared", counted(found, "GPU"), declared);
  if (found < declared) {
    check.fault(machine.node.lost_gpus.empty() ? counts : counts + ": " + join(machine.node.lost_gpus, "; "),
                fmt::format("Look at nvidia-smi or rocm-smi, and at dmesg, then reboot. {}", kRunInitAgain));
  } else if (found > declared) {
    check.warn(counts, "Run `stoker cluster init` again, unless the others are to be kept from jobs.");
  }
  if (found + declared == 0) return check.skip("none found, none declared");
  check.pass(counts);
}

// An MI300X has seven spare render files beside its own, which exist but lead to no GPU.
Strings files_of_no_gpu(const NodeDeclaration& node, const Machine& machine) {
  Strings strays;
  if (machine.gpu_files.empty() || contains(machine.gpu_files, "")) return strays;
  for (const DeclaredGpu& gpu : node.gpus) {
    const std::string_view name = base_name(gpu.file);
    const bool is_drivers = name.starts_with("renderD") || name.starts_with("nvidia");
    if (is_drivers && !contains(machine.gpu_files, name, base_name)) strays.push_back(gpu.file);
  }
  return strays;
}

void check_device_files(Checkup check, const NodeDeclaration& node, const Examination& seen) {
  if (seen.devices.empty()) return check.skip("gres.conf names none");
  Strings missing;
  Strings plain;
  for (const DeviceFile& device : seen.devices) {
    if (device.kind == DeviceFile::Kind::Missing) missing.push_back(device.path);
    if (device.kind == DeviceFile::Kind::Other) plain.push_back(device.path);
  }
  if (!missing.empty()) {
    check.fault("there is no " + fold_hostlist(missing),
                base_name(missing.front()).starts_with("nvidia")
                    ? "nvidia-smi, as root, makes the files; nvidia-persistenced does so at each boot."
                    : "Load the driver (modprobe amdgpu), or correct File in gres.conf.");
  }
  if (!plain.empty())
    check.fault(fold_hostlist(plain) + " is not a device", "Remove it, and load the driver again.");
  Strings strays = files_of_no_gpu(node, seen.machine);
  std::erase_if(strays, [&](const std::string& path) { return contains(missing, path); });
  if (!strays.empty()) {
    Strings real = seen.machine.gpu_files;
    std::ranges::sort(real, natural_less);
    check.fault(fmt::format("gres.conf names {}, where there is no GPU", fold_hostlist(strays)),
                fmt::format("The GPUs that answer are {}. {}", fold_hostlist(real), kRunInitAgain));
  }
  check.pass(counted(std::ssize(seen.devices), "file"));
}

void check_groups(Checkup check, std::span<const DeviceFile> devices, const Strings& asked_about) {
  constexpr mode_t kReadWrite = 06;
  std::map<std::string, Strings> groups_by_user;
  Strings closed;
  for (const DeviceFile& device : devices) {
    if (device.kind != DeviceFile::Kind::Device || (device.mode & kReadWrite) == kReadWrite) continue;
    if ((device.mode >> 3 & kReadWrite) != kReadWrite || device.group == "root") {
      closed.push_back(device.path);
      continue;
    }
    for (const std::string& user : device.outsiders) {
      if (!contains(groups_by_user[user], device.group)) groups_by_user[user].push_back(device.group);
    }
  }
  if (!contains(devices, DeviceFile::Kind::Device, &DeviceFile::kind)) return check.skip("no device files");
  if (!closed.empty()) {
    check.warn(fmt::format("users cannot open {}", fold_hostlist(closed)),
               R"(Give the files to a group in a udev rule: GROUP="render", MODE="0660")");
  }
  std::map<std::string, Strings> users_by_groups;
  for (const auto& [user, groups] : groups_by_user) users_by_groups[join(groups, ",")].push_back(user);
  for (const auto& [groups, users] : users_by_groups) {
    check.warn(fmt::format("not in {}, and so without the GPUs: {:.200}", groups, join(users, ", ")),
               fmt::format("On every GPU node: usermod -aG {} {}", groups,
                           users.size() == 1 ? shell_quote(users.front()) : "USER"));
  }
  if (asked_about.empty() && closed.empty()) return check.skip("no user to check; name some with --user");
  check.pass(fmt::format("{} can open the GPUs", counted(std::ssize(asked_about), "user")));
}

void check_nvidia_driver(Checkup& check, const Examination& seen) {
  if (seen.nvidia_driver.empty()) {
    check.fault("NVIDIA's driver is not loaded",
                "Run modprobe nvidia. After a kernel update, build it again: dkms autoinstall");
  } else if (seen.cuda_library.empty()) {
    check.warn(
        fmt::format("NVIDIA's driver is {}, but libcuda.so.1 is not in the usual places", seen.nvidia_driver),
        "Install the driver's libraries, of the same version.");
  } else if (seen.cuda_library != seen.nvidia_driver && seen.cuda_library != "unknown") {
    check.warn(fmt::format("NVIDIA's driver is {}, but libcuda is {}", seen.nvidia_driver, seen.cuda_library),
               "Reboot after a driver update. Only NVIDIA's compatibility package may differ.");
  }
}

void check_drivers(Checkup check, const NodeDeclaration& node, const Examination& seen) {
  const auto has_file = [&](std::string_view stem) {
    const auto is_one = [&](const std::string& file) { return base_name(file).starts_with(stem); };
    return std::ranges::any_of(node.gpus, is_one, &DeclaredGpu::file) ||
           std::ranges::any_of(seen.machine.gpu_files, is_one);
  };
  // What costs a declared GPU is a fault of the count.
  for (const std::string& warning : seen.machine.warnings) {
    const std::size_t stop = warning.find(". ");
    check.warn(warning.substr(0, stop), stop == std::string::npos ? "See dmesg." : warning.substr(stop + 2));
  }
  Strings versions;
  if (has_file("nvidia")) {
    check_nvidia_driver(check, seen);
    versions.push_back(fmt::format("NVIDIA {}, libcuda {}", seen.nvidia_driver, seen.cuda_library));
  }
  if (has_file("renderD")) {
    if (seen.amd_driver.empty()) {
      check.fault("AMD's driver is not loaded",
                  "Run modprobe amdgpu, and see that /etc/modprobe.d allows it.");
    } else if (seen.rocm.empty()) {
      check.warn("found no ROCm in /opt/rocm or $ROCM_PATH", "Install it, unless every job brings its own.");
    }
    versions.push_back(fmt::format("amdgpu {}, ROCm {}", seen.amd_driver, seen.rocm));
  }
  if (versions.empty() && seen.machine.warnings.empty()) return check.skip("no GPU needs one");
  check.pass(join(versions, "; "));
}

// A port that is down may never have had a cable, so only a count tells a fault.
void check_infiniband(Checkup check, const Examination& seen) {
  if (seen.ports.empty() && seen.wanted_ports == 0) return check.skip("no ports");
  const int active = count_active(seen.ports);
  double fastest = 0;
  Strings idle;
  for (const InfinibandPort& port : seen.ports) {
    if (port.is_active()) fastest = std::max(fastest, port.gigabits);
    if (!port.is_active()) idle.push_back(fmt::format("{} is {}", port.name, port.state));
  }
  const std::string_view remedy = contains(seen.ports, "INIT", &InfinibandPort::state)
                                      ? "A port stays in INIT until a subnet manager, such as opensm, runs."
                                      : "See ibstat and dmesg, then the cable and the switch.";
  if (active < seen.wanted_ports) {
    check.fault(fmt::format("{} of {} active{}{}", active, counted(seen.wanted_ports, "port"),
                            idle.empty() ? "" : ": ", join(idle, ", ")),
                remedy);
  } else if (seen.wanted_ports == 0 && !idle.empty()) {
    check.warn(join(idle, ", "), remedy);
  }
  for (const InfinibandPort& port : seen.ports) {
    if (!port.is_active() || port.gigabits >= fastest) continue;
    check.warn(fmt::format("{} runs at {} Gb/s, and another at {}", port.name, port.gigabits, fastest),
               "Reseat or replace its cable, unless it is meant to be slower.");
  }
  check.pass(fmt::format("{} active at {} Gb/s", counted(active, "port"), fastest));
}

bool propagates_lock_limit(const ConfigLine& settings) {
  const Strings except = words(upper(value_in(settings, "PropagateResourceLimitsExcept")), ",");
  if (!except.empty()) return !contains(except, "MEMLOCK") && !contains(except, "ALL");
  const Strings only = words(upper(value_in(settings, "PropagateResourceLimits")), ",");
  return only.empty() || contains(only, "MEMLOCK") || contains(only, "ALL");
}

void check_locked_memory(Checkup check, const Examination& seen) {
  if (seen.ports.empty()) return check.skip("only InfiniBand needs it");
  const std::string_view whose = seen.is_limit_of_slurmd ? "slurmd" : "slurmd is not running, and this shell";
  if (seen.lockable_bytes && *seen.lockable_bytes / kBytesPerMiB < seen.machine.node.memory / 2) {
    std::string message = fmt::format("{} may lock only {} KiB", whose, *seen.lockable_bytes / 1024);
    const std::string_view remedy = "Give slurmd's service LimitMEMLOCK=infinity, and restart it.";
    seen.is_limit_of_slurmd ? check.fault(std::move(message), remedy)
                            : check.warn(std::move(message), remedy);
  }
  if (propagates_lock_limit(seen.configuration.settings)) {
    check.warn("a job gets the limit of the shell that submits it",
               "Add PropagateResourceLimitsExcept=MEMLOCK to slurm.conf.");
  }
  check.pass(fmt::format("{} may lock enough", whose));
}

void check_host_names(Checkup check, const Examination& seen) {
  constexpr std::string_view kListIt = "Put it in DNS, or in /etc/hosts on every machine.";
  const auto is_loopback = [](const std::string& address) {
    return address.starts_with("127.") || address == "::1";
  };
  for (const Resolution* host : {&seen.controller_name, &seen.own_name}) {
    const bool is_controller = host == &seen.controller_name;
    if (!is_controller && host->name == seen.controller_name.name) break;
    if (!host->addresses) {
      std::string message = fmt::format("cannot look up {}: {}", host->name, host->addresses.error().message);
      // Slurm may know a node by a NodeAddr, but NCCL and PyTorch go by its name.
      is_controller ? check.fault(std::move(message), kListIt) : check.warn(std::move(message), kListIt);
    } else if (seen.configuration.has_other_hosts && std::ranges::all_of(*host->addresses, is_loopback)) {
      check.warn(fmt::format("{} is {} here, which no other machine can reach", host->name,
                             host->addresses->front()),
                 "Give it its real address in /etc/hosts.");
    }
  }
  check.pass(
      fmt::format("the controller is at {}", join(seen.controller_name.addresses.value_or(Strings{}), ", ")));
}

void check_munge(Checkup check, const std::optional<Result<>>& munge) {
  if (!munge) return check.skip("this cluster does not use it");
  if (!*munge) {
    check.fault(
        munge->error().message,
        "Install munge and start it. /etc/munge/munge.key must be the controller's, owned by munge, with "
        "mode 0400.");
  }
  check.pass("it accepts its own credential");
}

void check_controller(Checkup check, const Examination& seen) {
  if (!seen.clock_lead) {
    check.fault(
        seen.clock_lead.error().message,
        fmt::format("See that slurmctld runs on {}, that its port is open, and that it has this machine's "
                    "munge key and time. Its log says why it refuses.",
                    seen.configuration.controller));
  }
  check.pass("it answers, and accepts this machine's key");
}

void check_clock(Checkup check, const Examination& seen) {
  if (!seen.clock_lead) {
    if (!seen.is_clock_synchronised) check.warn("nothing keeps it in time", kKeepTime);
    return check.pass("synchronised, but not compared with the controller's");
  }
  const Seconds skew = std::chrono::abs(*seen.clock_lead);
  const std::string message =
      fmt::format("{} s {} the controller's", skew.count(), *seen.clock_lead > 0s ? "ahead of" : "behind");
  if (skew > kHarmlessSkew)
    skew > kLargestSkew ? check.fault(message, kKeepTime) : check.warn(message, kKeepTime);
  check.pass("it agrees with the controller's");
}

}  // namespace

std::vector<HealthFinding> judge_node(const Examination& seen) {
  std::vector<HealthFinding> findings;
  if (const auto& node = seen.configuration.node) {
    check_size({findings, "size"}, *node, seen.machine.node);
    check_gpu_count({findings, "gpus"}, *node, seen.machine);
    check_device_files({findings, "devices"}, *node, seen);
    check_groups({findings, "groups"}, seen.devices, seen.users);
    check_drivers({findings, "driver"}, *node, seen);
    check_infiniband({findings, "infiniband"}, seen);
    check_locked_memory({findings, "memlock"}, seen);
  }
  check_host_names({findings, "names", false}, seen);
  check_munge({findings, "munge", false}, seen.munge);
  check_controller({findings, "controller", false}, seen);
  check_clock({findings, "clock", false}, seen);
  return findings;
}

}  // namespace stoker
