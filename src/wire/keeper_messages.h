// What a job's keeper and the engine, and the keeper and srun, say to each other.
#pragma once

#include "base/process_table.h"
#include "model/step.h"
#include "wire/engine_messages.h"

namespace stoker {

// --- Engine to keeper

// How the job should be. The engine sends the whole of it at every change and at adoption, so
// hearing it twice is harmless.
struct Orders {
  std::optional<Millis> time_limit;
  bool suspended = false;
  std::optional<JobState> stop;  // Cancelled, Requeued, Preempted or Timeout
};

// For the job of a shared engine, whose keeper starts as root.
struct Confinement {
  Strings hidden_devices;  // of the GPUs that are not the job's
  std::string cgroup;      // made for it; empty where none was delegated to the engine
  std::string folder;      // for a copy of the script that its owner can read
};

// The first message that a keeper gets. With it come the namespaces of its virtual nodes, if there are any.
struct Launch {
  JobRecord job;
  Orders orders;
  std::string script_path;
  Environment environment;  // of the batch shell, complete
  Inheritance inheritance;
  Millis kill_wait{0};
  std::string journal_path;
  std::string commands_folder;  // holds srun and the rest
  Strings engine_command;       // starts an engine in place of one that was killed
  // GPU variables to blank on virtual nodes, where there are no namespaces to keep real GPUs out of reach.
  std::uint8_t variables_to_hide = 0;
  std::string default_mpi;
  std::string recording_folder;
  Upkeep upkeep;
  std::optional<Confinement> confinement;
};

// Also from srun, for its own step.
struct SendSignal {
  int signal = 0;
  SignalTarget target = SignalTarget::Steps;
  std::optional<int> step;
  std::optional<uid_t> sender;
};

struct LimitStep {
  int step = 0;
  Minutes time_limit{};
};

// Comes with the lock of one of the job's GPUs. The keeper holds it to the end, and shows it to each new
// engine.
struct GpuLock {};

// The engine is stopping on purpose, and is not to be started again when this job ends.
struct Farewell {};

// --- Keeper to engine, and to its journal

struct StepNews {
  StepRecord step;
};

struct Outcome {
  enum class Cause {
    Exited,
    TimedOut,
    NeverStarted,
    Abandoned,  // the srun or salloc that held the job is gone
    Lost,       // the keeper died, or the machine did
    OutOfMemory,
    PrologFailed,
    IdleGpus,
  };
  Cause cause = Cause::Exited;
  std::string explanation;
  Time ended;
  ExitStatus exit;
  std::optional<Usage> usage;
  std::vector<StepRecord> steps;
  std::string node_trouble;  // a reason to drain `troubled_node`
  std::string troubled_node;
};

// In the journal: first the keeper itself, then each process that it starts.
struct ProcessNote {
  ProcessId process;
};

// --- Keeper to its meter, and back

struct Swept {
  std::vector<TaskUse> tasks;
  Usage job;                                     // so far
  std::vector<std::optional<int>> gpu_percents;  // how busy each GPU of the real node is just now
};

// Take a sample.
struct Sweep {
  std::vector<TaskUse> tasks;      // those that run; their use is for the meter to fill in
  std::vector<Usage> ended;        // by node, of the processes that have been waited for
  std::optional<ExitStatus> exit;  // in the last one
  Millis asked_at{0};              // on the steady clock
};

// --- srun and salloc to keeper

struct Joined {
  JobRecord job;
};

struct Join {
  using Reply = Joined;
  enum class Role {
    Visitor,
    Holder,  // the job ends when this connection does
    Leaver,  // the job goes on without a holder
  };
  Role role = Role::Visitor;
};

struct ReleaseJob {
  ExitStatus exit;
};

// Answered by StepPlaced or a Refusal, perhaps after StepWaits. The step ends with the connection.
struct StartStep {
  StepRequest request;
  std::string work_dir;
  Inheritance inheritance;
};

struct StepWaits {};

struct StepPlaced {
  int id = 0;
  StepLayout layout;
  std::string default_mpi;  // MpiDefault, so that srun need not ask the engine
};

// One for each rank. The descriptors that come with it become the task's 0, 1, 2 and so on.
struct StartTask {
  int rank = 0;
  Strings argv;
  Environment environment;
  std::vector<int> cpus;
  bool has_terminal = false;
};

// Kills the step's tasks, unless the job is ending and they have been given time.
struct EndStep {
  int signal = 0;  // sent first; SIGKILL follows after KillWait
};

// A command inside the job found no engine. One that it started itself would be ended with the job.
struct WakeEngine {
  using Reply = Done;
};

// --- Keeper to srun and salloc

struct TaskEnded {
  int rank = 0;
  ExitStatus exit;
};

struct StepEnded {};

// What a batch job would find in its log.
struct JobNotice {
  std::string text;
};

// The job, or just this step, is being ended from outside.
struct Revoked {
  JobState why = JobState::Cancelled;
};

}  // namespace stoker
