#include "container/namespaces.h"

#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include <array>

#include "container/fake_root.h"
#include "container/helper.h"
#include "container/settings.h"
#include "container/tree.h"

namespace stoker::container {
namespace {

using Writes = Blueprint::Writes;

Failure forbidden(Failure failure) {
  return std::move(failure).advise(
      "This machine forbids user namespaces to ordinary users, and containers need one. An administrator can "
      "allow them:\n"
      "  on Ubuntu 24.04:  sysctl kernel.apparmor_restrict_unprivileged_userns=0\n"
      "  elsewhere:        sysctl user.max_user_namespaces=15000 kernel.unprivileged_userns_clone=1\n"
      "  in Docker:        run it with --security-opt seccomp=unconfined --security-opt apparmor=unconfined");
}

Result<> leave_namespaces(bool as_root) {
  const uid_t uid = geteuid();
  const gid_t gid = getegid();
  if (uid != 0 || unshare(CLONE_NEWNS) != 0) {
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0)
      return forbidden(fail_errno("cannot make a user namespace"));
    for (const auto& [file, text] : {std::pair<std::string, std::string>{"setgroups", "deny"},
                                     {"uid_map", fmt::format("{} {} 1", as_root ? 0 : uid, uid)},
                                     {"gid_map", fmt::format("{} {} 1", as_root ? 0 : gid, gid)}}) {
      if (const auto written = write_file("/proc/self/" + file, text); !written)
        return forbidden(Failure{written.error()});
    }
  }
  if (mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0)
    return forbidden(fail_errno("cannot mount in a user namespace"));
  return {};
}

Result<> leave_also(std::string_view kind) {
  if (unshare(kind == "net" ? CLONE_NEWNET : kind == "ipc" ? CLONE_NEWIPC : CLONE_NEWUTS) != 0)
    return fail_errno("cannot make a {} namespace", kind);
  if (kind != "net") return {};
  ifreq loopback{};
  std::ranges::copy(std::string_view{"lo"}, loopback.ifr_name);
  loopback.ifr_flags = IFF_UP;
  ioctl(Fd{socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)}.get(), SIOCSIFFLAGS, &loopback);
  return {};
}

// In a user namespace, the flags that a mount came with must stay.
Result<> restrict_mount(const std::string& path, unsigned long flags) {
  struct statvfs status {};
  if (statvfs(path.c_str(), &status) == 0)
    flags |= status.f_flag & (MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC);
  if (mount(nullptr, path.c_str(), nullptr, MS_REMOUNT | MS_BIND | flags, nullptr) != 0)
    return fail_errno("cannot restrict the mount");
  return {};
}

bool bind_tree(const std::string& source, const std::string& target) {
  return mount(source.c_str(), target.c_str(), nullptr, MS_BIND | MS_REC, nullptr) == 0;
}

// By short names in the stage, since an overlay's options cannot hold every path.
bool overlay(const Blueprint& blueprint) {
  if (!make_folders("lower") || !make_folders("changes") || !bind_tree(blueprint.rootfs, "lower"))
    return false;
  if (blueprint.writes == Writes::ToScratch &&
      (!make_folders(blueprint.scratch) || !bind_tree(blueprint.scratch, "changes")))
    return false;
  if (!make_folders("changes/upper") || !make_folders("changes/work")) return false;
  return std::ranges::any_of(std::array{",userxattr", ""}, [](std::string_view more) {
    return mount("overlay", "root", "overlay", 0,
                 fmt::format("lowerdir=lower,upperdir=changes/upper,workdir=changes/work{}", more).c_str()) ==
           0;
  });
}

// On the stage's folder "root". An overlay also keeps mount points out of the image.
Result<> mount_root(const Blueprint& blueprint) {
  const Writes writes = blueprint.writes;
  if (writes != Writes::InPlace && writes != Writes::ToCopy && overlay(blueprint)) return {};
  if (writes == Writes::ToMemory) {
    return fail("this kernel cannot lay changes over an image, so it is not writable")
        .advise("Make a container of it with `stoker image create`, and start that.");
  }
  std::string root = blueprint.rootfs;
  if (writes == Writes::ToScratch || writes == Writes::ToCopy) {
    root = resolve(blueprint.scratch, "copy");
    TRY(make_folders(blueprint.scratch));
    TRY(run_helper(
        {"copying the image", blueprint.scratch, {"cp", "-a", "--reflink=auto", blueprint.rootfs, root}}));
  }
  if (!bind_tree(root, "root")) return fail_errno("cannot mount {}", root);
  return {};
}

Result<> make_mount_point(const std::string& path, bool is_folder_wanted) {
  if (exists(path)) return {};
  TRY(make_folders(is_folder_wanted ? path : folder_of(path)));
  return is_folder_wanted ? Result<>{} : write_file(path, "");
}

Result<> add_mount(const Mount& one, const std::string& target, const std::string& spare_file) {
  using Kind = Mount::Kind;
  bool is_done = false;
  if (one.kind == Kind::Detach) {
    is_done = umount2(target.c_str(), MNT_DETACH) == 0 ||
              (is_folder(target) && mount("tmpfs", target.c_str(), "tmpfs", MS_RDONLY, nullptr) == 0);
  } else if (one.kind == Kind::Link) {
    is_done = symlink(one.source.c_str(), target.c_str()) == 0;
  } else if (one.kind == Kind::Memory || one.kind == Kind::Terminals) {
    TRY(make_mount_point(target, true));
    const char* type = one.kind == Kind::Memory ? "tmpfs" : "devpts";
    is_done = mount(type, target.c_str(), type, one.flags,
                    one.kind == Kind::Memory ? one.memory_options.c_str() : "newinstance,ptmxmode=0666") == 0;
  } else {
    if (one.kind == Kind::Text) TRY(write_file(spare_file, one.source));
    const std::string& source = one.kind == Kind::Text ? spare_file : one.source;
    TRY(make_mount_point(target, is_folder(source)));
    is_done = bind_tree(source, target);
    if (is_done && one.flags != 0) return restrict_mount(target, one.flags);
  }
  if (!is_done) return fail_errno("the kernel refuses");
  return {};
}

Result<> add_mounts(const Blueprint& blueprint, const std::string& root) {
  for (const Mount& one : blueprint.mounts) {
    if (one.is_optional && one.kind == Mount::Kind::Bind && !exists(one.source)) continue;
    const std::string target = TRY(resolve_inside(root, one.target));
    if (target == root)
      return fail("cannot mount {} on the container's root", one.source).advise("Name a folder in it.");
    const auto added =
        add_mount(one, target, fmt::format("{}/text{}", blueprint.stage, &one - blueprint.mounts.data()));
    if (added || one.is_optional) continue;
    return Failure{added.error()}
        .within(fmt::format("cannot mount {} on {}",
                            one.kind == Mount::Kind::Bind ? one.source : "a file system", one.target))
        .advise("A file goes on a file and a folder on a folder, and neither below a read-only mount.");
  }
  return {};
}

Result<> take_as_root(const std::string& root) {
  if (chdir(root.c_str()) != 0) return fail_errno("cannot enter the container");
  // A machine that runs from its initial RAM disk cannot pivot.
  const bool has_moved = syscall(SYS_pivot_root, ".", ".") == 0
                             ? umount2(".", MNT_DETACH) == 0
                             : mount(".", "/", nullptr, MS_MOVE, nullptr) == 0 && chroot(".") == 0;
  if (!has_moved || chdir("/") != 0) return fail_errno("cannot make the container's root ours");
  return {};
}

// Those of `kinds`, in that order.
Result<std::vector<Fd>> open_namespaces(std::string_view process, const Strings& kinds) {
  std::vector<Fd> namespaces;
  for (const std::string& kind : kinds)
    namespaces.push_back(TRY(open_file(fmt::format("/proc/{}/ns/{}", process, kind), O_RDONLY)));
  return namespaces;
}

bool is_own(const Fd& one) {
  const std::string name = read_link(fmt::format("/proc/self/fd/{}", one.get())).value_or("");
  return read_link(fmt::format("/proc/self/ns/{}", cut(name, ':').before)) == name;
}

}  // namespace

Result<std::vector<Fd>> build_container(const Blueprint& blueprint) {
  if (!is_folder(blueprint.stage)) TRY(make_store_folder(blueprint.stage));
  TRY(leave_namespaces(blueprint.is_root));
  for (const std::string& kind : blueprint.unshared) TRY(leave_also(kind));
  Strings kinds{"user", "mnt"};
  kinds.insert(kinds.end(), blueprint.unshared.begin(), blueprint.unshared.end());
  std::vector<Fd> namespaces = TRY(open_namespaces("self", kinds));

  // Unbindable, or mounting the home folder would bring the container into itself.
  const char* stage = blueprint.stage.c_str();
  if (mount("tmpfs", stage, "tmpfs", 0, "mode=700") != 0 ||
      mount(nullptr, stage, nullptr, MS_PRIVATE, nullptr) != 0 || chdir(stage) != 0)
    return fail_errno("cannot mount on {}", stage);
  const std::string root = resolve(blueprint.stage, "root");
  TRY(make_folders(root));
  TRY(mount_root(blueprint));
  mount(nullptr, root.c_str(), nullptr, MS_UNBINDABLE, nullptr);
  TRY(add_mounts(blueprint, root));
  mount(nullptr, root.c_str(), nullptr, MS_PRIVATE, nullptr);
  if (blueprint.writes == Writes::Nowhere) TRY(restrict_mount(root, MS_RDONLY));
  TRY(take_as_root(root));
  fake_root_if_mapped();
  return namespaces;
}

Result<std::vector<Fd>> namespaces_of(pid_t process) {
  return open_namespaces(std::to_string(process), {"user", "mnt", "net", "ipc", "uts"});
}

Result<> join_container(std::span<const Fd> namespaces) {
  std::vector<const Fd*> others;
  for (const Fd& one : namespaces) {
    if (!is_own(one)) others.push_back(&one);
  }
  for (const Fd* one : others) {
    // A virtual node's host name belongs to each task, and not to the container.
    const bool is_essential = one - namespaces.data() < 2;
    if (setns(one->get(), 0) != 0 && is_essential) return fail_errno("cannot join the container");
  }
  fake_root_if_mapped();
  return {};
}

}  // namespace stoker::container
