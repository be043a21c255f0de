#include "container/settings.h"

#include <pwd.h>

#include "base/files.h"
#include "base/identity.h"

namespace stoker::container {
namespace {

// Sites write these in enroot.conf, which a shell reads.
std::string with_ids(std::string text) {
  if (!contains(text, '(')) return text;
  for (const auto& [command, output] : {std::pair{"$(id -u)", std::to_string(geteuid())},
                                        {"$(id -g)", std::to_string(getegid())},
                                        {"$(id -un)", user_name(geteuid())},
                                        {"$(whoami)", user_name(geteuid())}}) {
    text = replace_all(text, command, output);
  }
  return text;
}

// What follows a setting's name, without an equals sign, quotes or a comment.
std::string bare_value(std::string_view text) {
  text = trim(text);
  if (text.starts_with('=')) text = trim(text.substr(1));
  if (text.starts_with('"') || text.starts_with('\'')) {
    const auto [quoted, rest] = cut(text.substr(1), text.front());
    if (trim(rest.value_or("")).empty() || trim(*rest).starts_with('#')) return std::string{quoted};
  }
  const std::string value =
      replace_all(trim(text.substr(0, std::min(text.find(" #"), text.find("\t#")))), "\"", "");
  return value.starts_with("~/") ? "$HOME" + value.substr(1) : value;
}

Environment with_base_folders(Environment environment) {
  const auto fill = [&](std::string_view name, const std::string& value) {
    if (environment.get(name).value_or("").empty()) environment.set(name, value);
  };
  // A job with --export=NONE has none.
  if (const passwd* user = environment.get("HOME").value_or("").empty() ? getpwuid(geteuid()) : nullptr)
    fill("HOME", user->pw_dir);
  const std::string home{environment.get("HOME").value_or("")};
  fill("XDG_DATA_HOME", home + "/.local/share");
  fill("XDG_CACHE_HOME", home + "/.cache");
  fill("XDG_CONFIG_HOME", home + "/.config");
  return environment;
}

}  // namespace

Error with_other_places(Error error) {
  return Failure{std::move(error)}
      .within("no place to keep containers")
      .advise(
          "Set ENROOT_DATA_PATH and ENROOT_CACHE_PATH to folders that you may write in, and that have room.")
      .error();
}

Result<> make_store_folder(const std::string& path) {
  Result<> made = make_folders(path);
  if (made && access(path.c_str(), W_OK) != 0) made = fail_errno("cannot write in {}", path);
  return made ? made : Failure{with_other_places(made.error())};
}

std::string expand_variables(std::string_view text, const Environment& environment) {
  std::string expanded;
  for (std::size_t dollar = text.find('$'); dollar != std::string_view::npos; dollar = text.find('$')) {
    expanded += text.substr(0, dollar);
    text.remove_prefix(dollar + 1);
    const bool has_braces = text.starts_with('{') && contains(text, '}');
    const auto is_plain = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; };
    const std::string_view inner =
        has_braces ? text.substr(1, text.find('}') - 1)
                   : text.substr(0, std::ranges::find_if_not(text, is_plain) - text.begin());
    text.remove_prefix(inner.size() + (has_braces ? 2 : 0));
    const auto [name, otherwise] = cut(inner, '-');
    const std::string_view value = environment.get(name.substr(0, name.find(':'))).value_or("");
    expanded += inner.empty() ? "$" : value.empty() ? otherwise.value_or("") : value;
  }
  return expanded.append(text);
}

Strings meaningful_lines(std::string_view text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  Strings lines;
  for (const std::string& line : words(text, "\r\n")) {
    if (!trim(line).empty() && !trim(line).starts_with('#')) lines.emplace_back(trim(line));
  }
  return lines;
}

EnrootSettings EnrootSettings::from(const Environment& environment, const Strings& files) {
  const Environment given = with_base_folders(environment);
  Environment written;
  for (const std::string& file : files) {
    for (const std::string& line : meaningful_lines(file)) {
      const std::size_t end = std::min(line.find_first_of(" \t="), line.size());
      written.set(upper(line.substr(0, end)),
                  expand_variables(with_ids(bare_value(line.substr(end))), given));
    }
  }
  const auto value = [&](std::string_view name) {
    const std::string_view own = given.get(name).value_or("");
    return std::string{own.empty() ? written.get(name).value_or("") : own};
  };
  const auto folder = [&](std::string_view name, std::string_view base) {
    return value(name).empty() ? resolve(value(base), "enroot")
                               : resolve(given.get("PWD").value_or("/"), value(name));
  };
  const auto is_on = [&](std::string_view name) {
    return !contains(Strings{"", "n", "no", "false", "off", "0"}, lower(value(name)));
  };
  return {.data = folder("ENROOT_DATA_PATH", "XDG_DATA_HOME"),
          .cache = resolve(folder("ENROOT_CACHE_PATH", "XDG_CACHE_HOME"), "stoker"),
          .config = folder("ENROOT_CONFIG_PATH", "XDG_CONFIG_HOME"),
          .home = value("HOME"),
          .mounts_home = is_on("ENROOT_MOUNT_HOME"),
          .is_root = is_on("ENROOT_REMAP_ROOT"),
          .is_writable = is_on("ENROOT_ROOTFS_WRITABLE"),
          .allows_http = is_on("ENROOT_ALLOW_HTTP")};
}

EnrootSettings EnrootSettings::current() {
  Environment environment = Environment::current();
  environment.set("PWD", current_folder().value_or("/"));
  Strings files{read_file(resolve(variable("ENROOT_SYSCONF_PATH").value_or("/etc/enroot"), "enroot.conf"))
                    .value_or("")};
  files.push_back(read_file(resolve(from(environment, files).config, "enroot.conf")).value_or(""));
  return from(environment, files);
}

}  // namespace stoker::container
