#include "site/setup/host_probe.h"

#include <set>

#include "backend/backend.h"
#include "backend/ssh.h"
#include "backend/ssh/address.h"
#include "base/files.h"
#include "engine/serve.h"
#include "meter/cpus.h"
#include "meter/sysfs.h"
#include "site/setup/infiniband.h"
#include "slurm/config_syntax.h"
#include "slurm/hostlist.h"
#include "slurm/site_config.h"

namespace stoker {
namespace {

// Slurm numbers cores socket by socket, and newer releases refuse a part of a socket.
std::string cores_near(const Gpu& gpu, const Node& node) {
  const int cpus_per_socket = node.cores_per_socket * node.threads_per_core;
  std::set<int> sockets;
  for (int position = 0; position < std::ssize(node.kernel_cpus); ++position) {
    if (contains(gpu.near_cpus, node.kernel_cpus[position])) sockets.insert(position / cpus_per_socket);
  }
  if (std::ssize(sockets) == node.sockets) return "";
  std::vector<int> cores;
  for (const int socket : sockets) {
    for (int core = 0; core < node.cores_per_socket; ++core)
      cores.push_back(socket * node.cores_per_socket + core);
  }
  return fold_numbers(cores);
}

// Under version 2, slurmd asks systemd for its cgroup. A container usually has neither that nor the rights.
bool has_usable_cgroups(const std::string& sys) {
  const std::string mount = sys + "/fs/cgroup";
  if (is_folder(mount + "/systemd/system.slice")) return is_folder(mount + "/freezer");
  const Strings controllers = words(read_attribute(mount + "/cgroup.controllers"));
  return is_folder(mount + "/system.slice") && contains(controllers, "cpuset") &&
         contains(controllers, "memory");
}

}  // namespace

Machine whole_machine(const MachineRoots& roots) {
  Machine machine = look_at_hardware();
  Node& node = machine.node;
  node.memory = installed_bytes(roots) / kBytesPerMiB;
  const std::vector<int> online = read_cpu_list(roots.sys + "/devices/system/cpu/online");
  if (online.empty()) return machine;
  CpuLayout layout = read_cpu_layout(roots.sys, online);
  node.cpus = static_cast<int>(online.size());
  node.sockets = layout.sockets;
  node.cores_per_socket = layout.cores_per_socket;
  node.threads_per_core = layout.threads_per_core;
  node.kernel_cpus = std::move(layout.cpus);
  return machine;
}

NodeGroup node_of_machine(const Machine& machine, Strings& warnings) {
  const Node& node = machine.node;
  NodeGroup group{node.name, node.sockets, node.cores_per_socket, node.threads_per_core,
                  memory_for_jobs(node.memory)};
  std::vector<Gpu> gpus = node.gpus;
  for (std::size_t i = 0; i < gpus.size(); ++i) gpus[i].file = machine.gpu_files.at(i);
  if (std::erase_if(gpus, [](const Gpu& gpu) { return gpu.is_named_by_uuid; }) > 0) {
    warnings.emplace_back(
        "MIG instances are left out. Slurm needs AutoDetect=nvml in gres.conf for those, and a build that "
        "has "
        "NVML.");
  }
  if (std::erase_if(gpus, [](const Gpu& gpu) { return gpu.file.empty(); }) > 0)
    warnings.emplace_back("a GPU is left out, since its driver names no device file. Add it to gres.conf.");
  std::ranges::sort(gpus, natural_less, &Gpu::file);
  Strings files;
  for (const Gpu& gpu : gpus) {
    // Slurm wants a type for all of a node's GPUs or for none.
    const GpuSet set{.type = gpu.type.empty() ? "unknown" : gpu.type, .cores = cores_near(gpu, node)};
    if (group.gpus.empty() || group.gpus.back().type != set.type || group.gpus.back().cores != set.cores ||
        folder_of(files.back()) != folder_of(gpu.file)) {
      group.gpus.push_back(set);
      files.clear();
    }
    files.push_back(gpu.file);
    group.gpus.back().files = fold_hostlist(files);
    ++group.gpus.back().count;
  }
  return group;
}

Result<Answer> run_slurm_tool(Invocation invocation) {
  std::string& program = invocation.argv.front();
  const auto real = find_real_program(
      program, variable("PATH").value_or("/usr/local/bin:/usr/bin:/bin") + ":/usr/local/sbin:/usr/sbin");
  if (!real) return fail("{} is not installed", program);
  program = *real;
  Answer answer = TRY(run_program(invocation));
  if (answer.timed_out)
    return fail("{} gave no answer in {} s", base_name(program), invocation.patience / 1s);
  if (answer.exit.succeeded()) return answer;
  const std::string_view said = cut(trim(answer.errors), '\n').before;
  if (said.empty()) return fail("{} ended with status {}", base_name(program), answer.exit.shell_code());
  return fail("{}", said);
}

std::optional<SlurmRelease> installed_release() {
  for (const char* daemon : {"slurmd", "slurmctld"}) {
    const auto answer = run_slurm_tool({.argv = {daemon, "-V"}, .patience = 10s});
    if (const Strings said = words(answer ? answer->output : ""); !said.empty())
      return parse_release(said.back());
  }
  return std::nullopt;
}

ProbedHost probe_this_host() {
  const MachineRoots roots = MachineRoots::current();
  const Machine machine = whole_machine(roots);
  ProbedHost host{.release = installed_release(),
                  .has_cgroups = has_usable_cgroups(roots.sys),
                  .infiniband_ports = count_active(read_infiniband_ports(roots.sys)),
                  .warnings = machine.warnings};
  host.node = node_of_machine(machine, host.warnings);
  return host;
}

std::string probe_as_text(const ProbedHost& host) {
  const NodeGroup& node = host.node;
  std::string text = fmt::format("Host={} Sockets={} Cores={} Threads={} Memory={} Cgroups={:d} Ports={}",
                                 node.names, node.sockets, node.cores_per_socket, node.threads_per_core,
                                 node.memory, host.has_cgroups, host.infiniband_ports);
  if (host.release) text += fmt::format(" Slurm={}.{:02}", host.release->year, host.release->month);
  text += '\n';
  for (const GpuSet& set : node.gpus)
    text +=
        fmt::format("Gpus={} Type=\"{}\" File={} Near=\"{}\"\n", set.count, set.type, set.files, set.cores);
  for (const std::string& warning : host.warnings) text += fmt::format("# {}\n", printable(warning));
  return text;
}

Result<ProbedHost> parse_probe(const std::string& text) {
  ProbedHost host;
  for (const ConfigLine& line :
       TRY(read_config("its answer", [&](auto&) -> Result<std::string> { return text; }))) {
    const auto word = [&](std::string_view key) { return value_in(line, key); };
    const auto number = [&](std::string_view key) { return parse_number(word(key)).value_or(0); };
    if (line.front().is("Gpus"))
      host.node.gpus.push_back({word("Type"), word("File"), number("Gpus"), word("Near")});
    if (!line.front().is("Host")) continue;
    host = {.node = {word("Host"), number("Sockets"), number("Cores"), number("Threads"), number("Memory")},
            .release = parse_release(word("Slurm")),
            .has_cgroups = number("Cgroups") != 0,
            .infiniband_ports = number("Ports")};
  }
  if (host.node.names.empty() || host.node.memory <= 0) return fail("its answer describes no machine");
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with("# ")) host.warnings.emplace_back(line.substr(2));
  }
  return host;
}

Result<ProbedHost> probe_over_ssh(const std::string& address) {
  const std::string url =
      lower(address).starts_with(kSshScheme) ? address : std::string{kSshScheme} + address;
  const auto shell = shell_on(url);
  if (!shell) {
    return fail("\"{}\" is not a host's address", printable(address))
        .advise("The form is [USER@]HOST[:PORT], as in --hosts gpu[1-4],me@login.")
        .exit_code(kExitMisuse);
  }
  const Answer answer = TRY((*shell)({.argv = {"/proc/self/exe", "cluster", "probe"}}));
  auto host = parse_probe(answer.output);
  if (host) return host;
  return Failure{host.error()}
      .within(fmt::format("cannot probe {}", address))
      .advise("{}", answer.errors.empty() ? "Use the same version of stoker there." : trim(answer.errors));
}

Result<std::vector<NodeGroup>> group_hosts(std::span<const ProbedHost> hosts) {
  std::vector<NodeGroup> nodes;
  for (const ProbedHost& host : hosts) {
    if (contains(nodes, host.node.names, &NodeGroup::names)) {
      return fail("two of the hosts call themselves {}", host.node.names)
          .advise("Name each host once, and give each its own name: hostnamectl set-hostname NAME");
    }
    nodes.push_back(host.node);
  }
  std::ranges::sort(nodes, natural_less, &NodeGroup::names);
  std::vector<NodeGroup> groups;
  for (const NodeGroup& node : nodes) {
    const auto like = std::ranges::find_if(groups, [&](NodeGroup group) {
      const bool is_close = std::abs(group.memory - node.memory) <= node.memory / 100;
      group.names = node.names;
      group.memory = node.memory;
      return is_close && group == node;
    });
    if (like == groups.end()) {
      groups.push_back(node);
      continue;
    }
    like->names += ',' + node.names;
    like->memory = std::min(like->memory, node.memory);
  }
  for (NodeGroup& group : groups) group.names = fold_hostlist(words(group.names, ","));
  return groups;
}

}  // namespace stoker
