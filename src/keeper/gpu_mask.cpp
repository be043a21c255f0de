#include "keeper/gpu_mask.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/files.h"
#include "keeper/virtual_nodes.h"

namespace stoker {
namespace {

bool is_nvidia_card(std::string_view file) {
  const std::string_view name = base_name(file);
  return name.starts_with("nvidia") && parse_number(name.substr(std::string_view{"nvidia"}.size()));
}

// A device keeps its numbers, or NVIDIA's libraries would try to make the file anew.
Result<> forbid(const std::string& file) {
  struct stat status {};
  if (stat(file.c_str(), &status) != 0) return {};
  const char* cover = S_ISCHR(status.st_mode) ? file.c_str() : "/dev/null";
  if (mount(cover, file.c_str(), nullptr, MS_BIND, nullptr) != 0 ||
      mount(nullptr, file.c_str(), nullptr, MS_REMOUNT | MS_BIND | MS_NODEV | MS_NOSUID, nullptr) != 0)
    return fail_errno("cannot hide {}", file);
  return {};
}

Result<std::vector<Fd>> build_mask(const Strings& hidden) {
  if (unshare(CLONE_NEWNS) != 0 || mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0)
    return fail_errno("cannot make a mount namespace");
  for (const std::string& file : hidden) TRY(forbid(file));
  std::vector<Fd> namespaces;
  namespaces.push_back(TRY(open_file("/proc/self/ns/mnt", O_RDONLY)));
  return namespaces;
}

}  // namespace

Strings devices_to_hide(const Node& node, const NodeShare& share, const Strings& machine_files) {
  Strings hidden;
  std::ranges::copy_if(machine_files, std::back_inserter(hidden), is_nvidia_card);
  for (const Gpu& gpu : node.gpus) {
    if (!gpu.file.empty() && gpu.file != "/dev/null" && !contains(hidden, gpu.file))
      hidden.push_back(gpu.file);
    for (const std::string& file : gpu.access_files) {
      if (!contains(hidden, file)) hidden.push_back(file);
    }
  }
  for (const HeldGpu& held : share.gpus) {
    if (held.gpu.file.empty() && !held.gpu.is_virtual) return {};
    std::erase(hidden, held.gpu.file);
    for (const std::string& file : held.gpu.access_files) std::erase(hidden, file);
  }
  return hidden;
}

JobRecord as_seen_behind_mask(JobRecord job) {
  for (NodeShare& share : job.allocation) {
    if (share.is_virtual) continue;
    const std::vector<HeldGpu> outside = share.gpus;
    for (HeldGpu& held : share.gpus) {
      held.gpu.visible_index = static_cast<int>(std::ranges::count_if(outside, [&](const HeldGpu& other) {
        return (other.gpu.variables & held.gpu.variables) != 0 &&
               other.gpu.visible_index < held.gpu.visible_index;
      }));
    }
  }
  return job;
}

Result<Fd> make_gpu_mask(const Strings& hidden) {
  return std::move(TRY(namespaces_from_child([&] { return build_mask(hidden); })).front());
}

}  // namespace stoker
