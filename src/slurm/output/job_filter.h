// Which jobs a query is about. An empty list asks nothing.
#pragma once

#include "base/result.h"
#include "model/job_record.h"

namespace stoker::output {

struct Bounds {
  std::int64_t min = 0;
  std::int64_t max = std::numeric_limits<std::int64_t>::max();

  bool holds(std::int64_t value) const { return value >= min && value <= max; }
};

struct JobFilter {
  std::vector<JobSelector> jobs;
  // These may be present and empty: what was named does not exist, and nothing matches.
  std::optional<std::vector<uid_t>> users;
  std::optional<std::vector<JobState>> states;
  std::vector<gid_t> groups;
  Strings names;
  Strings partitions;
  Strings accounts;
  Strings qos;
  Strings reservations;
  Strings licenses;
  Strings wckeys;
  Strings clusters;
  Strings reasons;
  Strings nodes;
  Strings features;  // all of them must be in the job's constraint
  Bounds node_count;
  Bounds cpu_count;
  Bounds limit_minutes;
  bool is_void = false;  // no job matches

  bool matches(const JobRecord& job) const;
  // The same, and takes from an array's record the tasks that were not named.
  bool narrow(JobRecord& job) const;
  // Whether `jobs` names the step, or its job as a whole.
  bool names_step(const JobRecord& job, int step) const;
  // Whether `jobs` names the job other than by one of its steps.
  bool names_whole(const JobRecord& job) const;
  // For the engine.
  std::vector<JobId> ids() const;
};

// Drops the jobs that do not match, and narrows the others.
void keep_matching(std::vector<JobRecord>& jobs, const JobFilter& filter);

// Names or codes in any case, or "all".
Result<std::vector<JobState>> parse_states(const Strings& names);
// N or MIN-MAX, where k stands for 1024.
Result<Bounds> parse_bounds(std::string_view text);

}  // namespace stoker::output
