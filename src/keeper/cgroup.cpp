#include "keeper/cgroup.h"

#include "base/files.h"

namespace stoker {
namespace {

// What follows `label` on its line.
std::optional<std::string_view> entry_of(std::string_view text, std::string_view label) {
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with(label)) return line.substr(label.size());
  }
  return std::nullopt;
}

}  // namespace

Result<std::string> claim_own_cgroup(const std::string& hierarchy, std::string_view membership) {
  const auto own = entry_of(membership, "0::");
  if (!own) return fail("this machine has no cgroup v2");
  std::string root = hierarchy + std::string{own == "/" ? "" : *own};
  const Strings controllers = words(TRY(read_file(root + "/cgroup.controllers")));
  if (!contains(controllers, "memory") || !contains(controllers, "cpuset"))
    return fail("{} lacks the memory or the cpuset controller", root);
  TRY(make_folders(root + "/engine", 0755));
  TRY(join_cgroup(root + "/engine"));
  TRY(write_file(root + "/cgroup.subtree_control", "+cpuset +memory"));
  return root;
}

Result<> limit_cgroup(const std::string& path, const NodeShare& share) {
  TRY(make_folders(path, 0755));
  TRY(write_file(path + "/cpuset.cpus", join(share.kernel_cpus, ",")));
  if (share.memory == 0) return {};
  TRY(write_file(path + "/memory.max", std::to_string(share.memory * kBytesPerMiB)));
  // A rank that is killed alone would leave the others waiting for it until the time limit.
  TRY(write_file(path + "/memory.oom.group", "1"));
  // A kernel without swap has no such file.
  std::ignore = write_file(path + "/memory.swap.max", "0");
  return {};
}

Result<> join_cgroup(const std::string& path) {
  return write_file(path + "/cgroup.procs", std::to_string(getpid()));
}

bool has_run_out_of_memory(const std::string& path) {
  const std::string events = read_file(path + "/memory.events").value_or("");
  return parse_number(entry_of(events, "oom_kill ").value_or("")) > 0;
}

}  // namespace stoker
