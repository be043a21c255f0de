// What is certain to fail in the --container options, whatever the node has. Pure.
#pragma once

#include "slurm/container_options.h"

namespace stoker::container {

// As the store takes it. For pyxis, only what begins like a path is a file.
Result<std::string> locate_image(const std::string& image);

Result<> check_request(const ContainerRequest& request);

}  // namespace stoker::container
