// The description of the cluster where jobs would run.
#pragma once

#include "model/cluster.h"
#include "site/survey.h"

namespace stoker {

// `on` is slurm or ssh://HOST.
Result<SiteShell> reach_site(const std::string& on);

enum class Freshness { Recent, Now };

// Of the back end that `on` names, or else of the usual one. Absent for a machine without a configuration,
// which says nothing of where a script is meant to run. Asking a site takes a while, so its answer is kept.
Result<std::optional<Cluster>> cluster_at_hand(std::optional<std::string> on, Freshness freshness);

}  // namespace stoker
