#include "container/start.h"

#include "base/console.h"
#include "container/furnishing.h"
#include "container/image_files.h"
#include "container/namespaces.h"
#include "container/programs.h"
#include "container/running.h"
#include "container/store.h"

namespace stoker::container {
namespace {

// /etc/rc enters the image's folder and runs its entrypoint, if there is a shell to read it.
Result<Strings> command_inside(Strings command) {
  const auto rc = read_file("/etc/rc");
  if (exists("/bin/sh")) {
    if (rc) command.insert(command.begin(), {"/bin/sh", "/etc/rc"});
    return command.empty() ? Strings{"/bin/sh"} : command;
  }
  if (command.empty())
    return fail("the image's own command needs /bin/sh, which the image lacks")
        .advise("Name the program to run.");
  if (rc) {
    remark("the image has no /bin/sh, so any entrypoint is skipped");
    std::ignore = chdir(workdir_in(*rc).c_str());
  }
  return command;
}

}  // namespace

Result<int> start(const StartOrder& order, GpuFinder ask_driver) {
  using Writes = Blueprint::Writes;
  const ImageStore store{EnrootSettings::current()};
  const EnrootSettings& settings = store.settings();
  const bool is_file =
      !store.has(order.container) && (contains(order.container, '/') || order.container.ends_with(".sqsh"));
  const std::string rootfs = TRY(is_file ? store.unpacked(order.container) : store.rootfs(order.container));
  const Furnishing furnishing{rootfs, choose_gpus(ask_driver), order.is_root || settings.is_root,
                              settings.mounts_home, settings.home};

  const Environment host = Environment::current();
  Environment environment =
      start_environment(host, read_environment_file(furnishing.image_file("/etc/environment"), host));
  furnishing.adjust(environment);
  for (const std::string& entry : order.variables) {
    const auto [name, given] = cut(entry, '=');
    if (const auto value = given ? given : host.get(name)) environment.set(name, *value);
  }

  Blueprint blueprint{.rootfs = rootfs,
                      .stage = resolve(settings.cache, "stage"),
                      .mounts = furnishing.mounts(),
                      .is_root = furnishing.is_root,
                      .unshared = order.unshared};
  if (order.is_writable || settings.is_writable)
    blueprint.writes = is_file ? Writes::ToMemory : Writes::InPlace;
  std::ranges::move(TRY(read_user_mounts(order.mounts)), std::back_inserter(blueprint.mounts));
  if (!order.rc.empty()) blueprint.mounts.push_back({Mount::Kind::Text, TRY(read_file(order.rc)), "/etc/rc"});
  // It also strikes off those that are gone.
  residents_of(settings, "");
  sign_in(settings, as_resident(std::string{base_name(rootfs)}));
  TRY(build_container(blueprint));

  return become(TRY(command_inside(order.command)), environment);
}

}  // namespace stoker::container
