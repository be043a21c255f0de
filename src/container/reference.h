// The names of images that are yet to be imported, and the passwords for them. Pure.
#pragma once

#include "base/environment.h"
#include "base/result.h"

namespace stoker::container {

struct Reference {
  std::string written;
  std::string source;    // as skopeo takes it
  std::string registry;  // empty for an image on this machine
  std::string user;
  std::string name;        // what enroot would call its file, without .sqsh
  bool is_pinned = false;  // by a digest, so that it cannot change
};

// docker://[USER@][REGISTRY#]IMAGE[:TAG][@DIGEST], dockerd://, podman://, oci:, oci-archive: or
// docker-archive:
Result<Reference> parse_reference(std::string_view text);
bool has_scheme(std::string_view text);

struct Login {
  std::string user;
  std::string password;
};

// From enroot's .credentials, which is like .netrc, and in which $NAME is a variable.
std::optional<Login> find_login(std::string_view credentials, const Reference& image,
                                const Environment& environment);
// So that no password is on a command line.
std::string auth_file(std::string_view registry, const Login& login);

}  // namespace stoker::container
