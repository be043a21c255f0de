// Which GPUs are free, who holds the others, and when they come free. Pure.
#pragma once

#include <map>

#include "model/overview.h"

namespace stoker {

struct GpuHolding {
  const JobRecord* job = nullptr;
  std::string node;
  std::string type;
  int count = 0;
  std::optional<Time> until;  // its time limit
  std::optional<int> idle;    // of them, where that was measured
  int shards = 0;             // of the one GPU, when it is not all the job's
  int position = 0;           // of that
};

struct GpuTotals {
  int count = 0;
  int used = 0;
  int free = 0;      // the rest are withheld, or on nodes that take no jobs
  int idle = 0;      // of the used
  int measured = 0;  // of the used: those of which we can tell

  // Some that are idle are worth telling of, but "none" needs a reading of each.
  std::optional<int> idle_if_known() const {
    return idle == 0 && measured < used ? std::nullopt : std::optional{idle};
  }
};

// How many of a job's GPUs on a node have long been idle, by job and node.
using IdleGpus = std::map<std::pair<JobId, std::string>, int>;

// It points into the overview.
struct GpuCensus {
  std::vector<const NodeView*> nodes;  // that have GPUs
  std::vector<GpuHolding> holdings;    // by node
  std::map<std::string, GpuTotals> by_type;
  std::map<std::pair<std::string, std::string>, GpuTotals> by_partition;  // and type
};

// With a type or a partition, of those alone.
GpuCensus take_census(const Overview& overview, const IdleGpus& idle, std::string_view type = {},
                      std::string_view partition = {});

// Of the jobs that share a GPU, only the last to leave it.
std::vector<GpuHolding> once_for_each_gpu(std::span<const GpuHolding> holdings);

struct Vacancy {
  std::optional<Time> at;  // absent: now
  Strings nodes;
};
// When that many of the type are free at the latest, if every job runs to its limit and no other starts. They
// are on one node where any has so many. Absent if that never comes.
std::optional<Vacancy> first_vacancy(const GpuCensus& census, std::string_view type, int wanted);

}  // namespace stoker
