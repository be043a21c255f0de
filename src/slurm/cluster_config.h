// slurm.conf, gres.conf and site.conf as a Cluster. Settings that mean nothing here are skipped, so a site's
// own files load.
#pragma once

#include "slurm/declared_node.h"

namespace stoker {

// The name of a cluster that gives itself none.
inline constexpr std::string_view kDefaultClusterName = "stoker";

struct ClusterFiles {
  std::string slurm_conf;
  std::optional<std::string> gres_conf;
  std::optional<std::string> site_conf;
};

using NodeMaker = std::function<Result<Node>(const NodeDeclaration&)>;

Result<Cluster> read_cluster(const ClusterFiles& files, const FileReader& read,
                             const NodeMaker& make_node = virtual_node);

}  // namespace stoker
