// A cluster at a glance.
#pragma once

#include "model/job_record.h"

namespace stoker {

// A node's GPUs of one type.
struct GpuStock {
  std::string type;  // may be empty
  int count = 0;
  int used = 0;
  bool is_virtual = false;
  int withheld = 0;  // of those that are not used
  int shards = 0;
  int used_shards = 0;  // a GPU with any is among the used

  int free() const { return count - used - withheld; }
};

struct NodeView {
  enum class Power { On, Off, Starting, Stopping };

  std::string name;
  Strings partitions;
  std::string state;  // sinfo's word: idle, mixed, allocated, draining, drained, down...
  Power power = Power::On;
  std::string reason;  // why it is out of service
  int cpus = 0;
  int used_cpus = 0;
  MiB memory = 0;
  MiB used_memory = 0;
  std::vector<GpuStock> gpus;
  std::vector<WithheldGpu> withheld;

  // One that is powered down is started for a job.
  bool takes_jobs() const { return contains(words("idle mixed allocated completing planned"), state); }
};

struct Overview {
  std::string cluster;
  std::vector<NodeView> nodes;
  std::vector<JobRecord> running;  // anybody's
  std::vector<JobRecord> waiting;  // the first in line
  std::int64_t waiting_count = 0;  // of all records that match; the waiting tasks of an array are one
  Strings user_names;              // UID=NAME, for a machine that has other users
};

struct OverviewQuery {
  using Reply = Overview;
  int most_waiting = 0;
  // That the waiting jobs must match.
  std::string text;
  std::optional<uid_t> owner;
  bool looks_at_gpus = false;  // first, which may take a moment
};

// Whether each word of `text` is in the job's id, name, user, account or partition, in any case.
bool job_matches(const JobRecord& job, std::string_view text);

// Puts the first `query.most_waiting` of those that match in front, in queue order, and returns how many
// match.
std::size_t choose_waiting(std::vector<const JobRecord*>& waiting, const OverviewQuery& query);

}  // namespace stoker
