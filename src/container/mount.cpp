#include "container/mount.h"

#include <sys/mount.h>

#include <array>

#include "container/settings.h"

namespace stoker::container {
namespace {

constexpr auto kMountFlags = std::to_array<std::pair<std::string_view, unsigned long>>(
    {{"ro", MS_RDONLY}, {"nosuid", MS_NOSUID}, {"nodev", MS_NODEV}, {"noexec", MS_NOEXEC}});
// Every bind is recursive, gets its mount point made, and passes nothing back to the machine.
constexpr std::string_view kImpliedFlags =
    "rw defaults bind rbind private rprivate slave rslave shared rshared unbindable runbindable suid dev "
    "exec silent "
    "x-create=auto x-create=dir x-create=file x-detach";

Result<Mount> make_mount(std::string_view source, std::string_view target, std::string_view flags) {
  Mount mount{source == "tmpfs"    ? Mount::Kind::Memory
              : source == "umount" ? Mount::Kind::Detach
                                   : Mount::Kind::Bind,
              std::string{source}, std::string{target.empty() ? source : target}};
  for (const std::string& flag : words(flags, "+,")) {
    const auto* known = std::ranges::find(kMountFlags, flag, &decltype(kMountFlags)::value_type::first);
    if (known != kMountFlags.end()) {
      mount.flags |= known->second;
    } else if (flag == "nofail") {
      mount.is_optional = true;
    } else if (mount.kind == Mount::Kind::Memory &&
               (flag.starts_with("size=") || flag.starts_with("mode="))) {
      mount.memory_options += flag + ",";
    } else if (!contains(words(kImpliedFlags), flag)) {
      return fail("the mount of {} has an unknown flag \"{}\"", source, flag)
          .advise("Use ro, rw, nosuid, nodev, noexec or nofail.");
    }
  }
  return mount;
}

}  // namespace

Result<Mount> parse_mount(std::string_view text) {
  std::vector<std::string_view> parts = split(text, ':');
  // enroot also takes the four fields of an fstab.
  if (parts.size() == 4) parts.erase(parts.begin() + 2);
  if (parts.size() > 3 || parts[0].empty())
    return fail("\"{}\" is no valid mount", text).advise("Write SRC[:DST[:FLAGS]], as in /data:/data:ro.");
  parts.resize(3);
  return make_mount(parts[0], parts[1], parts[2]);
}

Mounts parse_fstab(std::string_view text) {
  Mounts mounts;
  for (const std::string& line : meaningful_lines(text)) {
    Strings fields = words(line);
    const bool is_bind = fields.size() <= 2 || line.find("bind") != std::string::npos;
    fields.resize(4);
    auto mount = make_mount(fields[0], fields[1], fields[3]);
    if (!mount || (mount->kind == Mount::Kind::Bind && (!is_bind || !fields[0].starts_with('/')))) continue;
    // An image's volumes are seldom on this machine.
    mount->is_optional = true;
    mounts.push_back(*std::move(mount));
  }
  return mounts;
}

}  // namespace stoker::container
