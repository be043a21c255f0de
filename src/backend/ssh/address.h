// Where --on ssh:// points, and how ssh is told.
#pragma once

#include "base/result.h"
#include "base/text.h"

namespace stoker {

inline constexpr std::string_view kSshScheme = "ssh://";

struct SshAddress {
  std::string user;  // empty, like the port, leaves it to ssh's configuration
  std::string host;
  std::optional<int> port;
  std::string folder;  // absolute, or from the home folder; empty for the default

  static Result<SshAddress> parse(std::string_view url);

  // What names the destination on ssh's command line.
  Strings ssh_arguments() const;
};

// The options that share one connection and notice its death, but for what the user has configured.
// `configuration` is the output of `ssh -G`.
Strings connection_options(std::string_view configuration, std::string_view socket_folder);

// What leads from `folder` down to `path`, by their names alone: empty for the folder itself, and absent for
// a path outside it. Both are absolute.
std::optional<std::string> path_within(std::string_view folder, std::string_view path);

}  // namespace stoker
