// What the machines are given. cloud-init's part holds no secret; the parcel, which goes over ssh, does.
// Pure.
#pragma once

#include "site/azure/roster.h"
#include "site/setup/cloud_sizes.h"

namespace stoker::azure {

// As data/cloud-node.sh has them.
inline constexpr std::string_view kSchedulerFolder = "/var/lib/stoker-cloud";
inline constexpr std::string_view kOutcomeFile = "/etc/stoker-cloud/outcome";
inline constexpr std::string_view kKeepAliveFile = "keep-alive.conf";

// The first whose sinfo tells a node's whole state, and whose slurmd knows cgroup v2.
inline constexpr SlurmRelease kOldestSlurm{22, 5};

std::string cloud_config(const Blueprint& blueprint, const Roster& roster);

// The parcel's text files, by their paths in it: all but the binary, the munge key and Slurm's own.
// `public_key` is the cluster's, with which its administrator may be any user.
Result<ConfigFiles> parcel_files(const Blueprint& blueprint, const Roster& roster,
                                 std::string_view public_key, const FileReader& read);

// What goes to /etc/slurm: of the folder's files, Slurm's own, and the programs that slurm.conf has there.
Strings files_for_slurm(Strings names, std::string_view slurm_conf);
// Without what Windows adds. A binary stays as it is.
std::string as_unix_text(std::string_view bytes);

// `sizes` has each pool's, by its name in lower case.
SitePlan site_plan(const Blueprint& blueprint, const std::map<std::string, CloudSize>& sizes,
                   SlurmRelease release);

// From the outcome of a machine's first boot. Fails if that did, or if its Slurm does not fit.
Result<std::string> slurm_version_in(std::string_view outcome, const Host& host,
                                     std::string_view of_scheduler);

}  // namespace stoker::azure
