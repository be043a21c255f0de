// Whether the jobs that a job waits for have done what it waits for.
#pragma once

#include <functional>

#include "base/result.h"
#include "engine/job_table.h"

namespace stoker {

// The finished job, or the finished records of the array, with that id, as the ledger has them.
using History = std::function<std::vector<JobRecord>(JobId)>;

// The same from the table and the ledger together, unfinished ones included.
std::vector<JobRecord> records_of(JobId id, const JobTable& table, const History& history);

// Refuses a term on an unknown job, or on one that itself waits for `dependent`. Marks those on whole arrays.
Result<> resolve_dependencies(Dependencies& dependencies, JobId dependent, const JobTable& table,
                              const History& history);

struct DependencyVerdict {
  Dependency::Status status = Dependency::Status::Fulfilled;
  std::optional<Time> recheck;  // when a delay runs out
  bool has_settled_a_term = false;
};

// Brings each term's status up to date. A term that is settled stays so, since its job may be forgotten.
DependencyVerdict review_dependencies(JobRecord& job, const JobTable& table, const History& history,
                                      Time now);

}  // namespace stoker
