// All that is known of a job. Queries and reports are functions of this alone.
#pragma once

#include "base/exit_status.h"
#include "model/job_request.h"

namespace stoker {

// The numbers of these enumerators are stored in ledgers: add new ones at the end.
enum class JobState {
  Pending,
  Running,
  Suspended,
  Completing,  // told to end, and its processes are not all gone yet
  Completed,
  Failed,
  Cancelled,
  Timeout,
  NodeFail,
  Deadline,
  OutOfMemory,
  Preempted,
  Requeued,  // an earlier run of a job that went back into the queue
  Unknown,   // it has ended, and a real Slurm has forgotten how
};

enum class Reason {
  None,
  Resources,
  Priority,
  Dependency,
  DependencyNeverSatisfied,
  BeginTime,
  JobHeldUser,
  JobHeldAdmin,
  JobArrayTaskLimit,
  PartitionConfig,
  PartitionDown,
  PartitionNodeLimit,
  PartitionTimeLimit,
  BadConstraints,
  ReqNodeNotAvail,
  NonZeroExitCode,
  RaisedSignal,
  JobLaunchFailure,
  TimeLimit,
  DeadLine,
  NodeDown,
  OutOfMemory,
  AccountingPolicy,
  Reservation,
  ReservationDeleted,
  ReservedForMaintenance,
  ReservedForOthers,
  InactiveLimit,
};

constexpr bool is_finished(JobState state) { return state >= JobState::Completed; }
constexpr bool holds_resources(JobState state) { return state != JobState::Pending && !is_finished(state); }

struct Usage {
  Millis user_cpu{0};
  Millis system_cpu{0};
  std::int64_t peak_memory_bytes = 0;
  // From and to storage, not the page cache.
  std::int64_t read_bytes = 0;
  std::int64_t written_bytes = 0;
  // Only where a sensor gave figures. Those of GPUs are sums over the job's, as in Slurm.
  std::optional<std::int64_t> joules;
  std::optional<int> gpu_utilization_percent;
  std::optional<std::int64_t> gpu_memory_bytes;

  Millis cpu() const { return user_cpu + system_cpu; }
};

// A process that a keeper started, with all below it.
struct TaskUse {
  pid_t pid = 0;
  int node = 0;  // position in the Allocation
  Usage usage;   // its peak is the memory that they hold now
};

// Slurm's own number for the batch shell's step.
inline constexpr int kBatchStep = -5;

struct StepRecord {
  int id = 0;
  std::string name;
  JobState state = JobState::Running;
  Strings nodes;
  Tres resources;
  Time started;
  std::optional<Time> ended;
  std::optional<Minutes> time_limit;
  ExitStatus exit;
  Usage usage;  // CPU time of all its tasks, and the peak memory of the largest
  std::string submit_line;
  // Of the batch step: where its part of each log begins, which is not at 0 when it appends.
  std::int64_t output_offset = 0;
  std::int64_t error_offset = 0;
  std::optional<uid_t> cancelled_by;  // when it alone was
};

struct ArrayMembership {
  JobId array_id = 0;
  // One index for a single task. The tasks that have not started share one record, which has the
  // array's id; the last of them keeps it.
  IndexSet tasks;
  int throttle = 0;
  // Of the whole array as it was submitted.
  int count = 0;
  int min = 0;
  int max = 0;
  int stride = 1;
};

// Of a job on a real Slurm. Its usage is Slurm's count, in which 0 may mean unknown.
struct SiteFacts {
  std::string reason;                       // in Slurm's word, of which there are many more than of Reason
  std::optional<std::int64_t> node_joules;  // of its whole nodes, whoever else ran on them
  std::string recorder_trouble;             // why it has no recording, or only part of one
};

// What a priority is made of, each from 0 to 1 before its weight.
struct PriorityFactors {
  std::string partition_name;
  double age = 0;
  double fair_share = 0;
  double job_size = 0;
  double partition = 0;
  double qos = 0;
};

// A job was chosen to give way.
struct Preemption {
  JobId by = 0;
  std::string why;  // such as "partition urgent ranks above spot"
  int run = 0;      // its `restarts` then
  Time at;
  Time grace_ends;
  bool requeues = false;
};

struct JobRecord {
  JobId id = 0;
  uid_t uid = 0;
  gid_t gid = 0;
  // With the cluster's defaults filled in: `partitions`, `time_limit` and `requeue` are set, and `array` has
  // moved below.
  JobRequest request;
  std::optional<ArrayMembership> array;
  JobId rehearsal = 0;  // the job whose virtual cluster this one runs on; 0 on the engine's own cluster
  std::string cluster;

  JobState state = JobState::Pending;
  Reason reason = Reason::None;
  std::string explanation;    // of the reason, in plain words; may be empty
  std::int64_t priority = 0;  // 0 while held
  int restarts = 0;
  bool has_default_time_limit = false;  // so it follows the partition

  // The request at its smallest. Where it names no memory, the default stands in `default_memory_*`.
  Tres requested;
  std::optional<MiB> default_memory_per_cpu;
  std::optional<MiB> default_memory_per_node;
  std::optional<MiB> default_memory_per_gpu;

  Time submitted;
  std::optional<Time> eligible;
  std::optional<Time> expected_start;
  Strings expected_nodes;
  std::optional<Time> started;
  std::optional<Time> ended;
  std::optional<Time> suspended_since;
  Millis suspended_for{0};  // in spells that are over

  Allocation allocation;  // once started, `request.partitions` holds only the one that it runs in
  std::optional<std::int64_t> billing;  // of the allocation, as in Tres
  ExitStatus exit;                      // of the script, also when it was cancelled
  std::optional<uid_t> cancelled_by;
  // Of all its processes: CPU time, and the most memory that they held at once. Unknown until it has ended.
  std::optional<Usage> usage;
  std::vector<StepRecord> steps;  // the batch step first
  std::optional<SiteFacts> site;
  std::string limit;  // with Reason::AccountingPolicy, Slurm's word for it, such as AssocGrpGRES
  std::vector<PriorityFactors> factors;  // in listings of a waiting job: one for each of its partitions
  std::optional<Preemption> preemption;  // the latest, which may be of an earlier run

  // The id that its submitter was given: for a task, the array's.
  JobId named_id() const { return array ? array->array_id : id; }
  // In this run.
  bool is_preempted() const { return preemption && preemption->run == restarts; }
  // Time spent running.
  Millis elapsed(Time now) const;
  // The index of a single task of an array.
  std::optional<int> array_task() const;
};

// A job as users name it: 12, 12_3, 12_[1-4], 12.0, 12.batch.
struct JobSelector {
  JobId id = 0;  // an array's id stands for all its tasks
  std::optional<IndexSet> tasks;
  std::optional<int> step;

  // Whether the record holds any of the tasks named.
  bool matches(const JobRecord& job) const;
};

}  // namespace stoker
