// From a registry, an OCI layout or an archive to a root file system as enroot lays one out.
#pragma once

#include "container/image_files.h"
#include "container/reference.h"
#include "container/settings.h"
#include "container/tree.h"

namespace stoker::container {

struct Import {
  Reference image;
  std::string architecture;  // empty: this machine's
  const EnrootSettings& settings;
};

// From an OCI image's JSON. What is missing or malformed is left empty.
ImageConfig read_image_config(std::string_view text);

// Returns the new folder, which is in the workshop.
Result<std::string> import_image(const Import& order, const Workshop& workshop);

// What the name stands for now, as a hash. It fetches no layer.
Result<std::size_t> identify_image(const Import& order, const Workshop& workshop);

}  // namespace stoker::container
