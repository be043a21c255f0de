// A site as a cluster folder. Only named settings are copied, so the site's paths, addresses and secrets,
// and the state that its nodes happen to be in, stay behind.
#pragma once

#include "model/cluster.h"
#include "site/survey.h"

namespace stoker {

struct Twin {
  std::map<std::string, std::string> files;  // by name
  Cluster cluster;                           // as they read back
  Strings gaps;                              // where it is known to differ from the site
};

Result<Twin> make_twin(const Survey& survey);

// The paths in `folder` that a twin's files would take the place of.
Strings files_in_the_way(const std::string& folder);

// Renames those to NAME.~N~ first, and returns their new paths.
Result<Strings> save_twin(const Twin& twin, const std::string& folder);

}  // namespace stoker
