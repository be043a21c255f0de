// The machines that jobs run on: from slurm.conf, from this machine's hardware, or shaped for a rehearsal.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "model/units.h"

namespace stoker {

// Which variables tell a job about a GPU. Slurm sets them all unless gres.conf narrows it.
enum GpuVariable : std::uint8_t {
  kCudaVariable = 1,    // CUDA_VISIBLE_DEVICES
  kRocrVariable = 2,    // ROCR_VISIBLE_DEVICES
  kOpenClVariable = 4,  // GPU_DEVICE_ORDINAL
  kOneApiVariable = 8,  // ZE_AFFINITY_MASK
  kEveryGpuVariable = 15,
};

struct Gpu {
  std::string type;  // the TYPE of --gres=gpu:TYPE:N; may be empty
  std::uint8_t variables = kEveryGpuVariable;
  int visible_index = 0;  // its number in those variables
  bool is_virtual = true;
  // Known for real GPUs only.
  std::string model;
  std::string uuid;
  std::vector<int> near_cpus;  // the kernel's numbers of the CPUs on its NUMA node
  // /dev/nvidia0 or /dev/dri/renderD128; may be unknown. A virtual GPU of a real node may have a placeholder.
  std::string file;
  int shards = 0;                 // that it can be shared as
  bool is_named_by_uuid = false;  // in those variables, since no number is sure to lead to it
  Strings access_files;           // that give a MIG instance; its `file` is its card's
};

// A generic resource other than GPUs, such as nvme:100. It limits what a job may ask for, but only shards are
// shared out.
struct Gres {
  std::string name;
  std::int64_t count = 0;

  auto operator<=>(const Gres&) const = default;
};

inline constexpr std::string_view kShard = "shard";

struct Node {
  std::string name;
  int cpus = 1;
  int sockets = 1;
  int cores_per_socket = 1;
  int threads_per_core = 1;
  MiB memory = 1;
  MiB tmp_disk = 0;
  int weight = 1;  // lighter nodes are used first
  Strings features;
  std::vector<Gpu> gpus;
  std::vector<Gres> other_gres;
  bool is_virtual = true;
  // On a real node: the kernel's number for each of `cpus`, the threads of a core side by side.
  std::vector<int> kernel_cpus;
  std::string down_reason;  // not empty when the configuration takes the node out of service
  Strings lost_gpus;        // for each that was too broken to be among `gpus`, what is wrong with it
};

// What a job gets, or may have, when it does not say. A partition inherits the cluster's when it is read.
struct JobDefaults {
  std::optional<MiB> memory_per_cpu;
  std::optional<MiB> memory_per_node;
  std::optional<MiB> memory_per_gpu;
  std::optional<int> cpus_per_gpu;
  std::optional<MiB> max_memory_per_cpu;
  std::optional<MiB> max_memory_per_node;
};

// TRESBillingWeights.
struct BillingWeights {
  struct Weight {
    std::string tres;     // in lower case: cpu, mem, node, gres/gpu, gres/gpu:a100
    double per_unit = 0;  // memory's unit is a MiB
  };
  std::string text;  // as written
  std::vector<Weight> weights;
};

// How the weighted resources make one figure: PriorityFlags.
enum class BillingRule { Sum, MaxTres, MaxTresGres };

enum class PartitionState { Up, Down, Drain, Inactive };

// What becomes of a job that gives way to another.
enum class PreemptMode { Off, Cancel, Requeue };

// The kinds of job that a partition takes.
enum class PartitionUse { Any, InteractiveOnly, BatchOnly };

struct Partition {
  std::string name;
  std::vector<int> nodes;  // ascending positions in Cluster::nodes
  bool is_default = false;
  bool hidden = false;
  bool whole_nodes = false;  // OverSubscribe=EXCLUSIVE
  PartitionState state = PartitionState::Up;
  int priority_tier = 1;
  Minutes max_time = kUnlimitedTime;
  std::optional<Minutes> default_time;
  int min_nodes = 0;
  int max_nodes = kNoLimit;
  int max_cpus_per_node = kNoLimit;
  JobDefaults defaults;
  Strings allow_accounts;  // empty: all
  Strings deny_accounts;
  Strings allow_qos;  // empty: all
  Strings deny_qos;
  BillingWeights billing;
  std::string qos;                          // whose limits hold for every job in it; may be empty
  bool needs_reservation = false;           // ReqResv
  bool is_closed = false;                   // to the user whose twin this is: AllowGroups or RootOnly
  int job_factor = 1;                       // PriorityJobFactor
  std::optional<PreemptMode> preempt_mode;  // absent: the cluster's
  Seconds grace_time{0};
  Strings allow_groups;             // empty: all
  std::vector<gid_t> allowed_gids;  // of those that exist
  PartitionUse use = PartitionUse::Any;
  std::optional<Minutes> attracts_under;  // jobs with a shorter time limit that name no partition
};

// So much of one resource.
struct TresCount {
  std::string tres;        // in lower case: cpu, mem, node, billing, gres/gpu, gres/gpu:a100, license/matlab
  std::int64_t count = 0;  // memory's unit is a MiB

  bool operator==(const TresCount&) const = default;
};
using TresCounts = std::vector<TresCount>;

// Of a QOS or an association, with sacctmgr's names. What is absent or not listed has no limit.
struct Limits {
  std::optional<Minutes> max_wall;
  TresCounts min_per_job;      // MinTRES
  TresCounts per_job;          // MaxTRES
  TresCounts per_node;         // MaxTRESPerNode
  TresCounts minutes_per_job;  // MaxTRESMins
  // Of all running jobs together.
  TresCounts per_user;     // MaxTRESPU
  TresCounts per_account;  // MaxTRESPA
  TresCounts in_all;       // GrpTRES
  // Numbers of jobs. An association has no others than its user's.
  std::optional<int> running_per_user;       // MaxJobsPU, MaxJobs
  std::optional<int> running_per_account;    // MaxJobsPA
  std::optional<int> running_in_all;         // GrpJobs
  std::optional<int> submitted_per_user;     // MaxSubmitPU, MaxSubmit
  std::optional<int> submitted_per_account;  // MaxSubmitPA
  std::optional<int> submitted_in_all;       // GrpSubmit
  // Over time.
  TresCounts budget;                  // GrpTRESMins
  TresCounts booked_minutes;          // GrpTRESRunMins
  std::optional<Minutes> total_wall;  // GrpWall
};

struct Qos {
  std::string name;  // in lower case, as are accounts
  std::int64_t priority = 0;
  Strings flags;  // as Slurm spells them: DenyOnLimit, OverPartQOS, PartitionTimeLimit
  Limits limits;
  Strings preempts;          // the QOS whose jobs give way to its own
  std::string preempt_mode;  // in lower case: requeue or cancel; empty for the cluster's
  Seconds grace_time{0};     // of its jobs, when they are preempted
  double usage_factor = 1;
  std::string description;
  int id = 0;
};

// An account that the user may charge.
struct Association {
  std::string account;
  std::string partition;  // empty: any
  Strings qos;            // that its jobs may name; empty: any
  std::string default_qos;
  Limits limits;
};

// What Slurm keeps in its database, as one user sees it. Where a list is empty, any name is accepted.
struct Accounting {
  // AccountingStorageEnforce
  bool enforces_associations = false;
  bool enforces_qos = false;
  bool enforces_limits = false;

  std::vector<Qos> qos;
  std::vector<Association> associations;
  std::string default_account;
  bool enforces_safely = false;          // a job starts only if its budgets cover its whole time limit
  bool is_complete = false;              // so that an empty list of associations means that the user has none
  std::optional<Association> otherwise;  // for a job that has no association, where it needs none
};

enum class ResetPeriod { Never, Daily, Weekly, Monthly, Quarterly, Yearly };

// slurm.conf's Priority settings.
struct PrioritySettings {
  bool is_basic = false;  // PriorityType=priority/basic
  std::int64_t age = 0;   // the weights
  std::int64_t fair_share = 0;
  std::int64_t job_size = 0;
  std::int64_t partition = 0;
  std::int64_t qos = 0;
  bool favors_small = false;
  Minutes half_life{7 * 24 * 60};  // 0: usage does not decay
  Minutes max_age{7 * 24 * 60};
  Minutes period{5};
  ResetPeriod reset = ResetPeriod::Never;

  bool has_weights() const { return age + fair_share + job_size + partition + qos > 0; }
};

// 22.05 is {22, 5}.
struct SlurmRelease {
  int year = 0;
  int month = 0;

  auto operator<=>(const SlurmRelease&) const = default;
};

struct ClusterSettings {
  bool whole_cores = true;           // CR_Core: a job never shares a core's threads with another
  bool shares_out_memory = true;     // CR_*_Memory
  bool refuses_over_limits = false;  // EnforcePartLimits: refuse, rather than queue for ever
  bool requeues = true;              // JobRequeue
  bool kills_invalid_dependents = false;
  int max_array_size = kMaxArrayTasks + 1;  // one more than the highest index
  int max_jobs = kMaxQueuedJobs;
  JobId first_job_id = 1;
  Seconds kill_wait{30};
  Seconds min_job_age{300};
  std::string mail_program = "/bin/mail";
  std::string default_mpi = "none";
  Strings licenses;  // names only: they are not counted
  JobDefaults defaults;
  BillingRule billing_rule = BillingRule::Sum;
  bool needs_every_partition = false;  // EnforcePartLimits=ALL: to be within the limits of each that it names
  int max_tasks_per_node = kNoLimit;
  TresCounts license_totals;  // the most that one job may ask for
};

// What a real site does to jobs. `stoker check` allows for it, and the engine does not imitate it.
struct SiteHabits {
  bool memory_is_in_gigabytes = false;  // when it has no unit: default_gbytes
  bool filters_jobs = false;            // a plug-in may rewrite a request
  bool kills_on_bad_exit = false;
  std::string local_scratch;  // TmpFS
};

// What is done around each job.
struct Upkeep {
  std::string prolog;
  std::string epilog;
  Seconds patience{600};          // PrologEpilogTimeout
  std::string scratch;            // holds a folder for each running job
  bool ends_over_memory = false;  // which a shared engine always does
  // How long a job may leave a GPU without work.
  std::optional<Seconds> idle_warning;
  std::optional<Seconds> idle_limit;
  Strings harmless_programs;  // that do not make a GPU busy; * for all
};

struct PreemptionRules {
  enum class By { Nothing, Partition, Qos };  // PreemptType

  By by = By::Nothing;
  PreemptMode mode = PreemptMode::Off;
  Seconds exempt_time{0};
  bool sends_user_signal = false;  // that of --signal, in place of SIGTERM, when the grace time begins
};

enum ReservationFlag : std::uint8_t {
  kMaintenance = 1,
  kOverlap = 2,
  kIgnoreJobs = 4,
  kDaily = 8,
  kWeekly = 16,
  kNamedNodes = 32,
  kAllNodes = 64,
};

// Nodes, or parts of them, that are kept for some users at some time.
struct Reservation {
  // With neither cores nor GPUs, the whole node.
  struct Share {
    std::string node;
    int cores = 0;
    std::vector<Gres> gpus;  // by type
  };

  std::string name;
  Time start;  // of one that repeats: its present or next turn
  Time end;
  std::uint8_t flags = 0;
  // Who may use it, or who may not. An empty list has no say.
  Strings users;
  std::vector<uid_t> uids;  // beside `users`
  bool bars_users = false;
  Strings accounts;
  bool bars_accounts = false;
  // What was asked for.
  Strings nodes;
  std::string partition;
  int node_count = 0;
  int cores = 0;
  Gres gpus;  // its name is the type, and may be empty
  // What the engine made of that.
  std::vector<Share> shares;

  bool has(ReservationFlag flag) const { return (flags & flag) != 0; }
  bool is_active(Time now) const { return start <= now && now < end; }
  bool is_of_whole_nodes() const { return cores == 0 && gpus.count == 0; }
};

struct Cluster {
  std::string name;
  std::vector<Node> nodes;  // in natural order of their names
  std::vector<Partition> partitions;
  ClusterSettings settings;
  // The slurm.conf that it came from. Without one, any partition, account, QOS, reservation or
  // licence name is accepted, and GPU types match in any letter case.
  std::string config_file;
  Accounting accounting;
  std::optional<SlurmRelease> release;  // of the site that it is a twin of
  SiteHabits habits;
  Upkeep upkeep;
  bool is_shared = false;  // by the machine's users, whom an engine of root's serves
  PrioritySettings priority;
  PreemptionRules preemption;
  std::vector<Reservation> reservations;  // from scontrol, not from a file; the oldest first

  bool is_configured() const { return !config_file.empty(); }
};

// A process that has a GPU. One in another PID namespace has only a number.
struct GpuUser {
  pid_t pid = 0;
  std::string program;
  std::optional<uid_t> uid;
  std::string user;  // is filled in by the back end, since an engine looks up no names
  std::optional<std::int64_t> memory_bytes;

  bool operator==(const GpuUser&) const = default;
};

// A GPU that is not handed out for now.
struct WithheldGpu {
  enum class Cause { Outsiders, OtherEngine, Lost, Silent };

  int position = 0;  // in Node::gpus; -1 for one of Node::lost_gpus
  std::string type;
  Cause cause = Cause::Outsiders;
  std::string fault;  // of one that is lost
  std::vector<GpuUser> users;
  Time since;

  bool is_broken() const { return cause == Cause::Lost || cause == Cause::Silent; }
  bool operator==(const WithheldGpu&) const = default;
};

// A node's present load.
struct NodeStatus {
  int cpus = 0;
  MiB memory = 0;
  std::vector<int> gpus;     // ascending positions in Node::gpus
  std::string drain_reason;  // not empty while it takes no new job
  uid_t drained_by = 0;
  Time drained_at;
  bool is_reserved = false;  // all of it, now
  bool is_in_maintenance = false;
  std::vector<int> shards;  // in use, beside Node::gpus, or empty. `gpus` are those that are held whole.
  std::vector<WithheldGpu> withheld;
};

struct ClusterStatus {
  Cluster cluster;
  std::vector<NodeStatus> nodes;  // beside cluster.nodes
  Time started;                   // of the engine
};

}  // namespace stoker
