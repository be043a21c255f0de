#include "backend/ssh/address.h"

#include <map>
#include "base/encoding.h"
#include "base/fingerprint.h"

namespace stoker {
namespace {

constexpr int kHighestPort = 65535;

// %00 stays as it is: no name or path can hold that byte.
std::string percent_decoded(std::string_view text) { return url_decoded(replace_all(text, "%00", "%2500")); }

// ssh puts these names into a ProxyCommand, which a shell reads.
bool is_name(std::string_view text, std::string_view punctuation) {
  return is_made_of(text, punctuation) && text.front() != '-';
}

Failure bad_address(Failure failure) {
  return std::move(failure)
      .within("--on")
      .advise("The form is ssh://[USER@]HOST[:PORT][/PATH], as in ssh://me@login.example.org/scratch/me/net.")
      .exit_code(kExitMisuse);
}

Strings components(std::string_view path) {
  Strings names;
  for (std::string& name : words(path, "/")) {
    if (name == ".." && !names.empty()) names.pop_back();
    if (name != "." && name != "..") names.push_back(std::move(name));
  }
  return names;
}

}  // namespace

Result<SshAddress> SshAddress::parse(std::string_view url) {
  if (lower(url.substr(0, kSshScheme.size())) != kSshScheme)
    return bad_address(fail("\"{}\" does not begin with {}", url, kSshScheme));
  auto [place, path] = cut(url.substr(kSshScheme.size()), '/');
  SshAddress address;
  if (const auto at = place.rfind('@'); at != std::string_view::npos) {
    address.user = percent_decoded(place.substr(0, at));
    place.remove_prefix(at + 1);
    if (contains(address.user, ':')) return bad_address(fail("leave the password out: ssh will ask for it"));
    if (!is_name(address.user, "._-@+"))
      return bad_address(fail("\"{}\" is not a user's name", address.user));
  }

  const bool is_bracketed = place.starts_with('[') && contains(place, ']');
  const auto colon = place.find(':', is_bracketed ? place.find(']') : 0);
  const std::string_view host = place.substr(0, colon);
  address.host = is_bracketed && host.ends_with(']') ? host.substr(1, host.size() - 2) : host;
  if (!is_name(address.host, is_bracketed ? ":.%" : "._-+"))
    return bad_address(fail("\"{}\" is not a host's name", host));
  // scp's HOST:/PATH has an empty port.
  if (const auto port = place.substr(std::min(host.size() + 1, place.size())); !port.empty()) {
    address.port = parse_number(port);
    if (address.port.value_or(0) < 1 || address.port > kHighestPort)
      return bad_address(fail("\"{}\" is not a port", port));
  }

  const std::string folder = percent_decoded(path.value_or(""));
  if (folder == "~" || folder.starts_with("~/")) {
    address.folder = "." + folder.substr(1);
  } else if (!folder.empty()) {
    address.folder = "/" + folder;
  }
  return address;
}

Strings SshAddress::ssh_arguments() const {
  Strings arguments;
  if (!user.empty()) arguments = {"-l", user};
  if (port) arguments.insert(arguments.end(), {"-p", std::to_string(*port)});
  arguments.insert(arguments.end(), {"--", host});
  return arguments;
}

Strings connection_options(std::string_view configuration, std::string_view socket_folder) {
  std::map<std::string_view, std::string_view> configured;
  for (const std::string_view line : split(configuration, '\n'))
    configured[cut(line, ' ').before] = cut(line, ' ').after.value_or("");
  const auto is_off = [&](std::string_view name) {
    return contains(Strings{"", "no", "false", "none", "0"}, configured[name]);
  };

  Strings options{"-T"};
  const auto set = [&](std::string setting) { options.insert(options.end(), {"-o", std::move(setting)}); };
  // Not %C, by which two hosts of one name behind different jump hosts are the same.
  if (is_off("controlpath")) set(fmt::format("ControlPath={}/{}", socket_folder, fingerprint(configuration)));
  // `yes` would log in anew each time.
  if (is_off("controlmaster") || configured["controlmaster"] == "true") set("ControlMaster=auto");
  if (is_off("controlpersist")) set("ControlPersist=30m");
  if (is_off("serveraliveinterval")) set("ServerAliveInterval=15");
  if (!is_off("remotecommand")) set("RemoteCommand=none");
  return options;
}

std::optional<std::string> path_within(std::string_view folder, std::string_view path) {
  const Strings outer = components(folder);
  const Strings inner = components(path);
  const auto [unmatched, rest] = std::ranges::mismatch(outer, inner);
  if (unmatched != outer.end()) return std::nullopt;
  return join(std::span{rest, inner.end()}, "/");
}

}  // namespace stoker
