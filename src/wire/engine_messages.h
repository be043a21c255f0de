// What commands and the engine say to each other. Each request has one reply, or a Refusal.
#pragma once

#include "base/result.h"
#include "model/accounts.h"
#include "model/overview.h"

namespace stoker {

struct Done {};

struct Refusal {
  Error error;
};

// What to do with a request that Slurm would leave in the queue for ever.
enum class IfHopeless { Queue, Refuse };

struct Submitted {
  JobId id = 0;
  Strings warnings;
  bool started = false;
  // The engine's own, when nothing was queued because no process of its may give the job its
  // submitter's. Replace the engine or send LendSpawner, then submit again.
  std::optional<Inheritance> lower_limits;
  bool engine_is_replaceable = false;  // it was not started by hand
  std::optional<JobRecord> trial;      // for `test_only`: the job as it would wait or start
};

struct Submit {
  using Reply = Submitted;
  Submission submission;
  IfHopeless if_hopeless = IfHopeless::Queue;
  bool test_only = false;
  std::optional<Cluster> rehearse_on;  // a virtual cluster that lasts as long as this job
  JobId rehearsal = 0;                 // the rehearsal that the submitter runs in
  // Chosen by the client. When the engine dies before it answers, the request is sent again with
  // `is_repeat`, and the token finds the job if it was committed.
  std::int64_t token = 0;
  bool is_repeat = false;
};

// In which waiting jobs that were submitted alike differ: see wire/packing.h.
struct Particulars {
  JobId id = 0;
  std::string name;
  Time submitted;
  std::optional<Time> eligible;
  std::int64_t priority = 0;
  Reason reason = Reason::None;
  std::string limit;
};

struct PackedJob {
  std::size_t form = 0;
  Particulars particulars;
};

struct JobList {
  std::vector<JobRecord> jobs;  // by id, the earlier runs of a requeued job first
  Strings forms;
  std::string packed;  // each PackedJob, encoded: as values they would take four times the pages
};

// The queue: unfinished jobs, and those that ended within MinJobAge.
struct ListQueue {
  using Reply = JobList;
  std::vector<JobId> ids;  // empty: all; an array's id brings all its tasks
  bool with_finished = true;
  bool with_steps = true;
  // Then the jobs are in no order, and a packed one lacks its command line, explanation and factors.
  bool may_pack = false;
};

// The queue and the ledger together.
struct ListHistory {
  using Reply = JobList;
  std::vector<JobId> ids;     // as above
  std::optional<Time> since;  // leaves out jobs that ended before
  std::optional<Time> until;  // leaves out jobs that were submitted after
  bool with_earlier_runs = false;
  std::optional<int> newest;  // only so many of the finished jobs
};

// A page of the jobs that ended from `since` on, and before `before`. Its list is the latest first.
struct ListFinished {
  using Reply = JobList;
  std::optional<Time> since;
  std::optional<Time> before;
  int most = 0;  // more come where they ended at the same moment as the last, so that no page leaves one out
  bool with_earlier_runs = false;  // of requeued jobs; they need not count towards `most`
};

struct ScriptText {
  std::string text;
};

struct FetchScript {
  using Reply = ScriptText;
  JobId id = 0;
};

struct DescribeCluster {
  using Reply = ClusterStatus;
  JobId rehearsal = 0;
  bool looks_at_gpus = false;  // first, which may take a moment
};

enum class JobAction { Cancel, Signal, Hold, HoldAsAdmin, Release, Requeue, RequeueAndHold, Suspend, Resume };

// Which of a job's processes a signal is for.
enum class SignalTarget { Steps, BatchShell, Everything };

struct Verdicts {
  std::vector<std::optional<Error>> errors;  // beside the jobs of the request
};

struct ControlJobs {
  using Reply = Verdicts;
  JobAction action = JobAction::Cancel;
  std::vector<JobSelector> jobs;
  int signal = 0;
  SignalTarget target = SignalTarget::Steps;
};

struct UpdateJob {
  using Reply = Done;
  JobSelector job;
  Strings settings;  // as scontrol takes them: Key=Value
};

struct DrainNodes {
  using Reply = Done;
  Strings nodes;
  std::string reason;  // empty: put them back in service
  JobId rehearsal = 0;
};

struct AccountStatus {
  AccountBook book;
  std::vector<Standing> shares;  // each account before what is in it
  PrioritySettings priority;     // as in force
  std::string cluster;
  bool enforces_limits = false;  // once there are any
};

struct DescribeAccounts {
  using Reply = AccountStatus;
};

struct AccountsStored {
  bool is_stale = false;  // the book has changed since it was read, so nothing was stored
};

// sacctmgr edits a copy of the book, and the engine checks the whole.
struct StoreAccounts {
  using Reply = AccountsStored;
  AccountBook book;          // with the revision that it was read at
  std::vector<int> cleared;  // the ids of the associations and QOS whose usage goes back to 0
};

struct BudgetList {
  std::vector<Budget> budgets;
};

// Those that such a job is charged to.
struct AskBudgets {
  using Reply = BudgetList;
  uid_t uid = 0;
  std::string account;
  std::string qos;
  std::string partition;
};

struct ReservationSet {
  std::string name;
};

// The engine chooses its shares, and a name if it has none.
struct SetReservation {
  using Reply = ReservationSet;
  Reservation reservation;
  bool is_new = true;
};

struct DeleteReservation {
  using Reply = Done;
  std::string name;
};

struct Reconfigured {
  Strings warnings;
};

// Answered when the files have been read again. After a refusal, all is as it was.
struct Reconfigure {
  using Reply = Reconfigured;
};

// From the child in which the engine reads them.
struct LoadedCluster {
  Cluster cluster;
  Strings warnings;
};

// Of a job, or of an array as a whole.
enum class Phase { Waiting, Running, Finished };

struct Progress {
  Phase phase = Phase::Waiting;
};

// Answered at once, and again at every change of phase.
struct WatchJob {
  using Reply = Progress;
  JobId id = 0;
  // Until the next WatchJob on this connection. Submitting an allocation implies it.
  bool cancel_on_hangup = false;
};

struct EngineInfo {
  pid_t pid = 0;
  std::string version;
  Time started;
  std::string config_file;
  int waiting_jobs = 0;
  int running_jobs = 0;
};

struct AskEngine {
  using Reply = EngineInfo;
};

// Running jobs go on under their keepers.
struct StopEngine {
  using Reply = EngineInfo;
};

// From the child in which the engine looks at the hardware.
struct Hardware {
  Node node;
  Strings gpu_files;
  Strings warnings;
};

// Comes with the socket of a spawner that the client started, and that has the client's limits.
struct LendSpawner {
  using Reply = Done;
  Inheritance inheritance;
  pid_t pid = 0;
};

}  // namespace stoker
