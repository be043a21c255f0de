#include "container/furnishing.h"

#include <sys/mount.h>

#include "base/console.h"
#include "base/identity.h"
#include "container/tree.h"
#include "slurm/variables.h"

namespace stoker::container {
namespace {

constexpr std::size_t kLargestImageFile = 1 << 20;
constexpr std::string_view kLibraryFolders =
    "/usr/lib/wsl/lib:/usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu:/usr/lib64:/usr/lib";

std::string home_inside(const Furnishing& container) {
  if (container.is_root) return "/root";
  return container.home.empty() ? "/" : container.home;
}

// Python and MPI fail without a name for their user.
void name_user_in(const Furnishing& container, Mounts& mounts) {
  if (container.is_root || geteuid() == 0) return;
  const auto add = [&](const std::string& path, unsigned id, const std::string& line) {
    std::string text = container.image_file(path);
    if (text.find(fmt::format(":x:{}:", id)) != std::string::npos) return;
    if (!text.empty() && !text.ends_with('\n')) text += '\n';
    mounts.push_back({.kind = Mount::Kind::Text, .source = text + line, .target = path, .is_optional = true});
  };
  add("/etc/passwd", geteuid(),
      fmt::format("{}:x:{}:{}::{}:/bin/sh\n", user_name(geteuid()), geteuid(), getegid(),
                  home_inside(container)));
  add("/etc/group", getegid(), fmt::format("{}:x:{}:\n", group_name(getegid()), getegid()));
}

}  // namespace

std::string Furnishing::image_file(std::string_view path) const {
  const auto inside = resolve_inside(rootfs, path);
  // It may be a pipe.
  const auto file = inside ? open_file(*inside, O_RDONLY | O_NONBLOCK) : Failure{inside.error()};
  return file ? read_all(file->get(), kLargestImageFile).value_or("") : "";
}

Mounts Furnishing::mounts() const {
  Mounts all{{.source = "/proc", .target = "/proc"},
             {.source = "/sys", .target = "/sys", .flags = MS_RDONLY, .is_optional = true},
             {.kind = Mount::Kind::Memory, .target = "/tmp"},
             {.kind = Mount::Kind::Memory, .target = "/var/run", .memory_options = "mode=755"},
             {.kind = Mount::Kind::Memory, .target = "/var/lock"}};
  const auto add = [&](const Mounts& more) { all.insert(all.end(), more.begin(), more.end()); };
  add(device_mounts("/dev", gpus));
  for (const char* file : {"/etc/hosts", "/etc/hostname", "/etc/resolv.conf", "/etc/machine-id"})
    all.push_back({.source = file, .target = file, .flags = MS_RDONLY, .is_optional = true});
  name_user_in(*this, all);
  // apt would fetch as another user, and there is none.
  if (is_root && is_folder(resolve_inside(rootfs, "/etc/apt/apt.conf.d").value_or("")))
    all.push_back(
        {Mount::Kind::Text, "APT::Sandbox::User \"root\";\n", "/etc/apt/apt.conf.d/90one-user", 0, true});
  add(parse_fstab(image_file("/etc/fstab")));
  if (has_nvidia_gpu("/dev", gpus)) {
    const Mounts driver = nvidia_driver_mounts(
        words(variable("STOKER_CDI_PATH").value_or("/var/run/cdi:/etc/cdi"), ":"),
        words(fmt::format("{}:{}", variable("LD_LIBRARY_PATH").value_or(""), kLibraryFolders), ":"),
        variable("PATH").value_or("") + ":/usr/bin:/usr/lib/wsl/lib");
    if (driver.empty())
      remark(
          "warning: NVIDIA's driver libraries were not found, so the container cannot use its GPUs. "
          "`nvidia-ctk cdi generate` writes a list of them.");
    all.push_back(
        {.kind = Mount::Kind::Memory, .target = std::string{kDriverFolder}, .memory_options = "mode=755"});
    add(driver);
  }
  if (mounts_home)
    all.push_back({.source = home, .target = home_inside(*this), .is_optional = !exists(home)});
  if (const auto pmix = variable("PMIX_SERVER_TMPDIR"); pmix && !pmix->starts_with("/dev/"))
    all.push_back({.source = *pmix, .target = *pmix, .is_optional = true});
  return all;
}

void Furnishing::adjust(Environment& environment) const {
  if (mounts_home || is_root || !environment.get("HOME")) environment.set("HOME", home_inside(*this));
  renumber_gpus(environment, "/dev", gpus);
  environment.unset(kGpuFilesVariable);
  // UCX takes virtual nodes for one machine, and would reach into processes of other containers, which it may
  // not.
  for (const auto& [name, value] : {std::pair{"UCX_POSIX_USE_PROC_LINK", "n"}, {"UCX_TLS", "^cma"}}) {
    if (variable("STOKER_VIRTUAL_NODE") && !environment.get(name)) environment.set(name, value);
  }
  const std::string libraries{environment.get("LD_LIBRARY_PATH").value_or("")};
  if (has_nvidia_gpu("/dev", gpus) && !contains(words(libraries, ":"), kDriverFolder))
    environment.set("LD_LIBRARY_PATH",
                    fmt::format("{}{}{}", libraries, libraries.empty() ? "" : ":", kDriverFolder));
}

Result<Mounts> read_user_mounts(std::span<const std::string> written) {
  Mounts mounts;
  for (const std::string& text : written) {
    Mount mount = TRY(parse_mount(text));
    const auto source = mount.kind == Mount::Kind::Bind ? real_path(mount.source) : mount.source;
    if (source) {
      mount.source = *source;
      mounts.push_back(std::move(mount));
    } else if (mount.source.starts_with("/dev/") && variable("STOKER_VIRTUAL_NODE")) {
      if (variable("SLURM_NODEID").value_or("0") == "0")
        remark("rehearsal: this machine has no {}, so it is not mounted", mount.source);
    } else if (!mount.is_optional) {
      return fail("cannot mount {}: {}", text, source.error().message)
          .advise("{}", mount.source.starts_with("/dev/")
                            ? "This machine has no such device. Leave the mount out, add :nofail to it, or "
                              "use `stoker run --rehearse`."
                            : "Make it first, or correct the path.");
    }
  }
  return mounts;
}

}  // namespace stoker::container
