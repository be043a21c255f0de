#include "container/request.h"

#include <array>

#include "container/mount.h"
#include "container/reference.h"

namespace stoker::container {

Result<std::string> locate_image(const std::string& image) {
  if (image.starts_with('/') || image.starts_with('.') || has_scheme(image)) return image;
  const bool is_unexpanded = image.starts_with('~') || image.starts_with('$');
  const auto ends_it = [&](std::string_view ending) { return image.ends_with(ending); };
  if (!is_unexpanded && std::ranges::none_of(std::array{".sqsh", ".squashfs", ".sif", ".tar"}, ends_it))
    return "docker://" + image;
  return fail(
             "--container-image={} would be looked for in a registry, since it does not begin with / or a "
             "dot",
             image)
      .advise("{}", is_unexpanded
                        ? fmt::format("Write the full path: no shell has filled in the {}.", image[0])
                    : ends_it(".tar") ? fmt::format("For the file, write docker-archive:{}.", image)
                    : ends_it(".sif") ? "That is an image of Apptainer's: run it with `apptainer exec`."
                                      : fmt::format("For the file, write ./{}.", image));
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
