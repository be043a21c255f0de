#include "container/request.h"

#include "container/mount.h"
#include "container/reference.h"

namespace stoker::container {

Result<std::string> locate_image(const std::string& image) {
  if (image.starts_with('/') || image.starts_with('.') || has_scheme(image)) return image;
  if (image.ends_with(".sqsh") || image.ends_with(".squashfs") || image.starts_with('~')) {
    return fail(
               "--container-image={} would be looked for in a registry, since it does not begin with / or a "
               "dot",
               image)
        .advise("For the file, write {}.", image.starts_with('~') ? "$HOME" + image.substr(1) : "./" + image);
  }
  return "docker://" + image;
}

Result<> check_request(const ContainerRequest& request) {
  if (!request.is_wanted()) return {};
  for (const std::string& mount : request.mounts) TRY(parse_mount(mount));
  // Where the name exists, its image is never looked at.
  if (!request.name.empty() && request.mode != ContainerRequest::Mode::Create) return {};
  if (request.image.empty())
    return fail("--container-name={}:create has no --container-image to make it from", request.name)
        .advise("Add one, or leave out :create.");
  if (const std::string image = TRY(locate_image(request.image)); has_scheme(image))
    TRY(parse_reference(image));
  return {};
}

}  // namespace stoker::container
