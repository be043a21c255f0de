// Whether a cluster takes a request, and what the request then means there.
#pragma once

#include "base/result.h"
#include "model/job_record.h"
#include "sched/placement.h"
#include "sched/sizing.h"

namespace stoker {

struct Admission {
  Strings partitions;
  // With the user's defaults, where the cluster has any.
  std::string account;
  std::string qos;
  // Of the first partition that can run it.
  Minutes time_limit = kUnlimitedTime;
  Demand demand;
  Tres requested;

  // Empty when no partition can ever run it, and Slurm would queue it all the same.
  std::vector<Want> wants;
  Reason obstacle = Reason::None;
  std::string explanation;  // what does not fit, and what would
  // Where the obstacle is one of accounting, for which Reason has no word.
  std::string limit;             // Slurm's, such as QOSMaxGRESPerJob
  std::optional<Error> refusal;  // what Slurm says where it refuses such a job
};

// A refusal has Slurm's phrase as its message; its advice says what did not fit and what would.
// `accounting` is the submitter's view, where that is not the cluster's.
Result<Admission> admit(const Cluster& cluster, std::span<const NodeInventory> inventory,
                        const JobRequest& request, const Accounting* accounting = nullptr);

// What the job is given when nothing else runs, which may be more than it asks for.
std::optional<Tres> size_on_idle(const Cluster& cluster, std::span<const NodeInventory> inventory,
                                 const Want& want, const JobRequest& request);

// What the cluster's release refuses of options that a JobRequest has already made one of.
Result<> check_options(const Cluster& cluster, const Settings& options);

// Whether the cluster's release lets a job depend on one that it has never heard of, as if that had ended
// well.
bool forgives_unknown_dependencies(const Cluster& cluster);

// What Slurm says when it is told to refuse such a job.
Error hopeless_error(const Admission& admission);

}  // namespace stoker
