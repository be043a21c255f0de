#include "site/setup/examination.h"

#include <grp.h>
#include <netdb.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/timex.h>
#include <unistd.h>

#include <array>

#include "base/files.h"
#include "base/identity.h"
#include "base/process.h"
#include "meter/sysfs.h"
#include "site/setup/host_probe.h"
#include "slurm/config_syntax.h"
#include "slurm/hostlist.h"

namespace stoker {
namespace {

constexpr Seconds kQuestionPatience{3};
constexpr uid_t kFirstOrdinaryUser = 1000;

bool is_in_group(const std::string& user, gid_t group) {
  const passwd* account = getpwnam(user.c_str());
  if (account == nullptr) return false;
  if (account->pw_uid == 0) return true;
  const gid_t first = account->pw_gid;
  int count = 0;
  getgrouplist(user.c_str(), first, nullptr, &count);
  std::vector<gid_t> groups(count);
  getgrouplist(user.c_str(), first, groups.data(), &count);
  return contains(groups, group);
}

DeviceFile look_at_device(const std::string& path, const Strings& users) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return {path};
  DeviceFile device{path, S_ISCHR(status.st_mode) ? DeviceFile::Kind::Device : DeviceFile::Kind::Other,
                    status.st_mode & 0777, group_name(status.st_gid)};
  for (const std::string& user : users) {
    if (!is_in_group(user, status.st_gid)) device.outsiders.push_back(user);
  }
  return device;
}

Strings device_paths(const NodeDeclaration& node) {
  Strings paths;
  const auto add = [&](const std::string& path) {
    if (!path.empty() && !contains(paths, path)) paths.push_back(path);
  };
  for (const DeclaredGpu& gpu : node.gpus) add(gpu.file);
  for (const DeclaredGpu& gpu : node.gpus) {
    if (base_name(gpu.file).starts_with("renderD")) add(resolve(folder_of(folder_of(gpu.file)), "kfd"));
    if (base_name(gpu.file).starts_with("nvidia")) add(resolve(folder_of(gpu.file), "nvidiactl"));
  }
  return paths;
}

// libcuda.so.1 is a link to libcuda.so.550.54.15. Loading it would start the driver.
std::string cuda_library_version() {
  constexpr std::string_view kStem = "libcuda.so.";
  for (const std::string& folder :
       words(variable("LD_LIBRARY_PATH").value_or("") +
                 ":/usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu:/usr/lib64:/usr/lib",
             ":")) {
    const auto path = real_path(resolve(folder, "libcuda.so.1"));
    if (!path) continue;
    const std::string_view name = base_name(*path);
    return name.starts_with(kStem) && name != "libcuda.so.1" ? std::string{name.substr(kStem.size())}
                                                             : "unknown";
  }
  return "";
}

// A module that came with the kernel has no version of its own.
std::string module_version(const std::string& sys, std::string_view name) {
  const std::string folder = fmt::format("{}/module/{}", sys, name);
  const std::string version = read_attribute(folder + "/version");
  return version.empty() && is_folder(folder) ? "of this kernel" : version;
}

// Jobs inherit slurmd's limit.
void read_lock_limit(Examination& seen, const std::string& proc) {
  std::string pid_file = value_in(seen.configuration.settings, "SlurmdPidFile");
  if (pid_file.empty()) pid_file = "/var/run/slurmd.pid";
  if (const auto& node = seen.configuration.node)
    pid_file = replace_all(replace_all(pid_file, "%n", node->name), "%h", node->host);
  const std::string slurmd = fmt::format("{}/{}", proc, parse_number(read_attribute(pid_file)).value_or(0));
  seen.is_limit_of_slurmd = read_attribute(slurmd + "/comm").starts_with("slurmd");
  const std::string limits = read_attribute((seen.is_limit_of_slurmd ? slurmd : proc + "/self") + "/limits");
  const Strings soft_and_hard = words(labelled(limits, "Max locked memory"));
  if (!soft_and_hard.empty()) seen.lockable_bytes = parse_number<std::int64_t>(soft_and_hard.front());
}

// In a child, since a resolver has no time limit that we could set.
Resolution resolve_host(const std::string& name) {
  const auto listed = capture(
      [&] {
        const addrinfo hints{.ai_socktype = SOCK_STREAM};
        addrinfo* found = nullptr;
        if (getaddrinfo(name.c_str(), nullptr, &hints, &found) != 0) return 0;
        std::string text;
        for (const addrinfo* one = found; one != nullptr; one = one->ai_next) {
          std::array<char, NI_MAXHOST> number{};
          getnameinfo(one->ai_addr, one->ai_addrlen, number.data(), number.size(), nullptr, 0,
                      NI_NUMERICHOST);
          text += fmt::format("{}\n", number.data());
        }
        freeaddrinfo(found);
        return write_all(STDOUT_FILENO, text) ? 0 : 1;
      },
      kQuestionPatience);
  if (!listed) return {name, Failure{listed.error()}.within("the resolver failed")};
  if (listed->empty()) return {name, fail("it has no address")};
  return {name, words(*listed)};
}

Result<> try_munge(const ConfigLine& settings) {
  Strings argv{"sh", "-c", R"(credential=$(munge -n "$@") && echo "$credential" | unmunge "$@")", "sh"};
  for (const std::string& item : words(value_in(settings, "AuthInfo"), ",")) {
    if (item.starts_with("socket=")) argv.push_back("--" + item);
    if (item.starts_with('/')) argv.push_back("--socket=" + item);
  }
  TRY(run_slurm_tool({.argv = argv, .patience = kQuestionPatience}));
  return {};
}

// sdiag begins with the controller's time: "sdiag output at DATE (SECONDS)".
Result<Seconds> lead_on_controller(const std::string& slurm_conf) {
  Invocation sdiag{.argv = {"sdiag"}, .patience = kQuestionPatience};
  sdiag.environment.set("SLURM_CONF", slurm_conf);
  const std::int64_t asked = unix_seconds(wall_clock());
  const Answer answer = TRY(run_slurm_tool(sdiag));
  const std::string_view stamp = cut(labelled(answer.output, "sdiag output at"), '(').after.value_or("");
  const auto theirs = parse_number<std::int64_t>(cut(stamp, ')').before);
  if (!theirs) return fail("sdiag's answer has no time in it");
  return Seconds{std::clamp(*theirs, asked, std::max(asked, unix_seconds(wall_clock()))) - *theirs};
}

}  // namespace

Result<NodeConfiguration> read_node_configuration(const std::string& file,
                                                  const std::optional<std::string>& node) {
  const FileReader read = [](const std::string& path) { return read_file(path); };
  const auto lines = TRY(read_config(file, read));
  NodeConfiguration configuration{.file = file};
  Strings controllers;
  for (const ConfigLine& line : lines) {
    const ConfigSetting& first = line.front();
    if (first.is("SlurmctldHost") || first.is("ControlMachine")) controllers.push_back(first.value);
    if (!first.is("NodeName") && !first.is("PartitionName"))
      configuration.settings.insert(configuration.settings.end(), line.begin(), line.end());
  }
  if (controllers.empty()) return fail("{} names no controller", file).advise("Add SlurmctldHost=HOST.");
  const auto [controller, address] = cut(controllers.front(), '(');
  configuration.controller = value_in(configuration.settings, "ControlAddr");
  if (configuration.controller.empty())
    configuration.controller = cut(address.value_or(controller), ')').before;

  GresConfig gres;
  if (const std::string path = resolve(folder_of(file), "gres.conf"); exists(path))
    gres =
        TRY(GresConfig::read(TRY(read_config(path, read, value_in(configuration.settings, "ClusterName")))));
  const std::string here = host_name();
  const auto is_here = [&](std::string_view host) {
    return equal_ignoring_case(cut(host, '.').before, here);
  };
  Strings names;
  for (NodeDeclaration& declared : TRY(read_nodes(lines, gres))) {
    names.push_back(declared.name);
    configuration.has_other_hosts = configuration.has_other_hosts || declared.host != controller;
    const bool is_meant = node ? declared.name == *node : is_here(declared.host) || is_here(declared.name);
    if (is_meant && !configuration.node) configuration.node = std::move(declared);
  }
  const auto is_controller = [&](const std::string& host) { return is_here(cut(host, '(').before); };
  if (configuration.node || (!node && std::ranges::any_of(controllers, is_controller))) return configuration;
  return fail("{} has no node {}", file, printable(node.value_or(here)))
      .advise("Say with --node which of these this machine is: {:.200}", fold_hostlist(names));
}

Strings ordinary_users() {
  Strings users;
  setpwent();
  for (const passwd* account = getpwent(); account != nullptr; account = getpwent()) {
    const std::string_view shell = base_name(account->pw_shell);
    if (account->pw_uid >= kFirstOrdinaryUser && shell != "nologin" && shell != "false")
      users.emplace_back(account->pw_name);
  }
  endpwent();
  return users;
}

Examination examine(NodeConfiguration configuration, const Strings& users) {
  const MachineRoots roots = MachineRoots::current();
  Examination seen{.configuration = std::move(configuration), .users = users};
  const std::optional<NodeDeclaration>& node = seen.configuration.node;
  const ConfigLine& settings = seen.configuration.settings;
  if (node) {
    seen.machine = whole_machine(roots);
    for (const std::string& path : device_paths(*node)) seen.devices.push_back(look_at_device(path, users));
    seen.nvidia_driver = module_version(roots.sys, "nvidia");
    seen.cuda_library = cuda_library_version();
    seen.amd_driver = module_version(roots.sys, "amdgpu");
    seen.rocm = read_attribute(variable("ROCM_PATH").value_or("/opt/rocm") + "/.info/version");
    seen.ports = read_infiniband_ports(roots.sys);
    read_lock_limit(seen, roots.proc);
  }
  seen.controller_name = resolve_host(seen.configuration.controller);
  seen.own_name = resolve_host(node ? node->host : host_name());
  if (const std::string auth = lower(value_in(settings, "AuthType")); auth.empty() || auth.ends_with("munge"))
    seen.munge = try_munge(settings);
  seen.clock_lead = lead_on_controller(seen.configuration.file);
  timex clock{};
  const int clock_state = adjtimex(&clock);
  seen.is_clock_synchronised = clock_state >= 0 && clock_state != TIME_ERROR;
  return seen;
}

}  // namespace stoker
