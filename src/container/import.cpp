#include "container/import.h"

#include "base/json.h"
#include "container/helper.h"
#include "container/image_files.h"

namespace stoker::container {
namespace {

Result<std::optional<Login>> login_for(const Import& order) {
  const Reference& image = order.image;
  const std::string path = resolve(order.settings.config, ".credentials");
  auto login = find_login(exists(path) ? TRY(read_file(path)) : "", image, Environment::current());
  if (login || image.user.empty()) return login;
  const char* typed = isatty(STDIN_FILENO) == 1
                          ? getpass(fmt::format("Password of {} at {}: ", image.user, image.registry).c_str())
                          : nullptr;
  if (typed != nullptr) return Login{image.user, typed};
  return fail("there is no password for {} at {}", image.user, image.registry)
      .advise("Add this line to {}: machine {} login {} password PASSWORD", path, image.registry, image.user);
}

// `prefix` is what skopeo's verb puts before the options of the image that it reads.
Result<Strings> skopeo(const Import& order, const Workshop& workshop, std::string_view verb,
                       std::string_view prefix) {
  Strings argv{"skopeo", "--insecure-policy", "--tmpdir", workshop.path("")};
  if (const std::string& machine = order.architecture; !machine.empty())
    argv.insert(argv.end(), {"--override-arch", machine == "x86_64"    ? "amd64"
                                                : machine == "aarch64" ? "arm64"
                                                                       : machine});
  argv.emplace_back(verb);
  if (order.image.registry.empty()) return argv;
  if (order.settings.allows_http) argv.push_back(fmt::format("--{}tls-verify=false", prefix));
  const std::string secrets = workshop.path("auth.json");
  if (const auto login = exists(secrets) ? std::nullopt : TRY(login_for(order)))
    TRY(write_file(secrets, auth_file(order.image.registry, *login), 0600));
  if (exists(secrets)) argv.push_back(fmt::format("--{}authfile={}", prefix, secrets));
  return argv;
}

Failure with_remedy(const Import& order, const Error& error) {
  const std::string said = lower(error.message);
  const auto says = [&](std::string_view phrase) { return said.find(phrase) != std::string::npos; };
  const std::string& registry = order.image.registry;
  Failure failure{error};
  if (!error.advice.empty() || error.exit_code == kExitStopped) return failure;
  if (registry.empty())
    return std::move(failure).advise("Check the path, and the tag if it holds several images.");
  if (says("http response to https") || says("certificate"))
    return std::move(failure).advise(
        "For a registry without a trusted certificate, set ENROOT_ALLOW_HTTP=y.");
  if (says("unauthorized") || says("denied") || says("authentication") || says("invalid username")) {
    return std::move(failure).advise(
        "Check the image's name. If it is private, add this line to {}/.credentials: machine {} login USER "
        "password PASSWORD",
        order.settings.config, registry);
  }
  if (says("manifest unknown") || says("name unknown") || says("not found"))
    return std::move(failure).advise("{} has no such image. Check its name and tag.", registry);
  return std::move(failure).advise(
      "Without a way to {} from here, import the image elsewhere and copy the .sqsh file.", registry);
}

Result<> write_inside(const std::string& root, std::string_view name, std::string_view text) {
  const std::string folder = TRY(resolve_inside(root, "/etc"));
  TRY(make_folders(folder));
  // What is there may be a link.
  remove_tree(resolve(folder, name));
  return write_file(resolve(folder, name), text);
}

Strings strings_at(const Json& config, const char* key) {
  Strings items;
  if (!config.contains(key) || !config[key].is_array()) return items;
  for (const Json& item : config[key]) {
    if (item.is_string()) items.push_back(item.get<std::string>());
  }
  return items;
}

}  // namespace

ImageConfig read_image_config(std::string_view text) {
  const Json whole = Json::parse(text, nullptr, false);
  const Json config = whole.is_object() ? whole.value("config", Json()) : Json();
  if (!config.is_object()) return {};
  const Json workdir = config.value("WorkingDir", Json());
  return {strings_at(config, "Env"), workdir.is_string() ? workdir.get<std::string>() : "",
          strings_at(config, "Entrypoint"), strings_at(config, "Cmd")};
}

Result<std::string> import_image(const Import& order, const Workshop& workshop) {
  const std::string& name = order.image.written;
  const std::string place = folder_of(folder_of(workshop.path("x")));
  const std::string layout = workshop.path("layout");
  std::string root = workshop.path("rootfs");
  if (contains(layout, ':'))
    return fail("{} has a colon, which skopeo cannot take", place)
        .advise("Set ENROOT_CACHE_PATH and ENROOT_DATA_PATH to other folders.");
  Strings copy = TRY(skopeo(order, workshop, "copy", "src-"));
  copy.insert(copy.end(),
              {"--quiet", "--remove-signatures", order.image.source, fmt::format("oci:{}:image", layout)});
  if (const auto fetched = run_helper({"fetching " + name, place, copy}); !fetched)
    return with_remedy(order, fetched.error());
  TRY(run_helper({"unpacking " + name,
                  place,
                  {"umoci", "raw", "unpack", "--rootless", "--image", layout + ":image", root}}));
  const ImageConfig config = read_image_config(
      TRY(run_helper({"reading " + name,
                      place,
                      {"skopeo", "inspect", "--config", "--raw", fmt::format("oci:{}:image", layout)}})));
  remove_tree(layout);

  open_up(root);
  TRY(write_inside(root, "environment", environment_file(config)));
  TRY(write_inside(root, "rc", rc_file(config, name)));
  TRY(write_inside(root, "fstab", ""));
  // A distribution's own is for booting.
  TRY(write_inside(root, "rc.local", ""));
  TRY(make_folders(TRY(resolve_inside(root, config.workdir))));
  return root;
}

Result<std::size_t> identify_image(const Import& order, const Workshop& workshop) {
  Strings inspect = TRY(skopeo(order, workshop, "inspect", ""));
  inspect.insert(inspect.end(), {"--raw", order.image.source});
  const auto manifest = run_helper({"asking for " + order.image.written, order.settings.cache, inspect});
  if (!manifest) return with_remedy(order, manifest.error());
  return std::hash<std::string>{}(*manifest);
}

}  // namespace stoker::container
