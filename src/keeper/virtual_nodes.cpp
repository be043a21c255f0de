#include "keeper/virtual_nodes.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/socket.h>

#include "base/files.h"
#include "base/process.h"
#include "base/socket.h"
#include "sched/rehearsal.h"

namespace stoker {
namespace {

Result<> bind_over(const std::string& source, const std::string& target) {
  if (mount(source.c_str(), target.c_str(), nullptr, MS_BIND, nullptr) != 0)
    return fail_errno("cannot cover {}", target);
  return {};
}

// Runs in a child of its own.
Result<std::vector<Fd>> build_nodes(const std::string& hosts_file, const Strings& hidden) {
  std::vector<Fd> namespaces;
  if (unshare(CLONE_NEWNS) != 0) {
    const uid_t uid = geteuid();
    const gid_t gid = getegid();
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0) return fail_errno("cannot make a user namespace");
    TRY(write_file("/proc/self/setgroups", "deny"));
    TRY(write_file("/proc/self/uid_map", fmt::format("{0} {0} 1", uid)));
    TRY(write_file("/proc/self/gid_map", fmt::format("{0} {0} 1", gid)));
    namespaces.push_back(TRY(open_file("/proc/self/ns/user", O_RDONLY)));
  }
  // The machine's later mounts still show up inside, and ours never outside.
  if (mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0)
    return fail_errno("cannot mount in a user namespace");
  TRY(bind_over(hosts_file, "/etc/hosts"));
  for (const std::string& device : hidden) TRY(bind_over("/dev/null", device));
  namespaces.push_back(TRY(open_file("/proc/self/ns/mnt", O_RDONLY)));
  return namespaces;
}

}  // namespace

std::string virtual_hosts(const Strings& names, std::string_view machine_hosts) {
  std::string text;
  for (std::size_t i = 0; i < names.size(); ++i) text += fmt::format("{} {}\n", virtual_address(i), names[i]);
  return text.append(machine_hosts);
}

Strings gpu_device_files(const std::string& dev) {
  Strings files;
  for (const std::string& name : list_folder(dev)) {
    std::string path = resolve(dev, name);
    // dxg is how WSL reaches a GPU.
    if ((name.starts_with("nvidia") || name == "kfd" || name == "dxg") && !is_folder(path))
      files.push_back(std::move(path));
  }
  for (const std::string& name : list_folder(dev + "/dri")) {
    if (name.starts_with("renderD")) files.push_back(fmt::format("{}/dri/{}", dev, name));
  }
  return files;
}

std::uint8_t variables_reaching(const Strings& device_files) {
  std::uint8_t variables = 0;
  for (const std::string& file : device_files) {
    const std::string_view name = base_name(file);
    if (name.starts_with("nvidia") || name == "dxg") variables |= kCudaVariable;
    if (name == "kfd" || name == "dxg") variables |= kRocrVariable;
  }
  return variables;
}

Result<std::vector<Fd>> make_namespaces(const std::string& hosts_file, const Strings& hidden) {
  return namespaces_from_child([&] { return build_nodes(hosts_file, hidden); });
}

Result<std::vector<Fd>> namespaces_from_child(const std::function<Result<std::vector<Fd>>()>& build) {
  auto sockets = TRY(make_socket_pair());
  const pid_t child = TRY(fork_child([&] {
    const auto built = build();
    if (built) return send_some(sockets.second.get(), "made", numbers_of(*built)) < 0 ? 1 : 0;
    send_some(sockets.second.get(), built.error().message, {});
    return 1;
  }));
  sockets.second.close();
  std::string answer;
  std::vector<Fd> namespaces;
  receive_some(sockets.first.get(), answer, namespaces);
  wait_for(child);
  if (namespaces.empty()) return fail("{}", answer.empty() ? "the system ended the attempt" : answer);
  return namespaces;
}

Result<> enter_node(std::span<const Fd> namespaces, const std::string& name) {
  for (const Fd& one : namespaces) {
    if (setns(one.get(), 0) != 0) return fail_errno("cannot enter node {}", name);
  }
  if (unshare(CLONE_NEWUTS) != 0 || sethostname(name.data(), name.size()) != 0)
    return fail_errno("cannot take the host name {}", name);
  return {};
}

}  // namespace stoker
