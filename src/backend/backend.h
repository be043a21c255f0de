// Where jobs run. Everything above this interface works on records and streams, and never knows which back
// end made them.
#pragma once

#include <memory>

#include "base/result.h"
#include "model/prospects.h"
#include "slurm/options.h"
#include "wire/ssh_messages.h"

namespace stoker {

// Run on virtual nodes rather than for real.
struct Rehearsal {
  std::optional<std::string> cluster_folder;  // without one, a cluster shaped to the request
};

// Of an error from `submit` after which the job may be in the queue all the same, and must not be sent again.
inline constexpr int kExitMaybeSubmitted = 75;

// Of an error that is the back end's and not the job's: Slurm's controller is down, say.
inline constexpr int kExitNoAnswer = 69;

// Of an error that gave up waiting, since a signal that the command has blocked is there for it to take.
inline constexpr int kExitInterrupted = 130;

// It says nothing of what was asked.
inline bool is_link_failure(const Error& error) {
  return error.exit_code == kExitInterrupted || error.exit_code == kExitNoAnswer;
}

struct Accepted {
  JobId id = 0;
  Strings remarks;
};

enum class LogStream { Output, Error };

struct LogPiece {
  std::string bytes;               // empty when there is no more for now
  std::int64_t next = 0;           // the offset to go on from
  bool was_written_since = false;  // the job's end, so it may be another's
  std::optional<Time> written;     // when the log last changed
  std::int64_t size = 0;           // of the whole file
};

class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  // How the submissions for this back end are to be read.
  virtual Judge judge() const = 0;
  // The engine refuses a request that could never start. Slurm may let it wait for ever.
  virtual Result<Accepted> submit(Submission submission, const std::optional<Rehearsal>& rehearsal) = 0;
  virtual Result<> cancel(const JobSelector& job) = 0;
  // Or releases it.
  virtual Result<> hold(const JobSelector& job, bool holds) = 0;
  // What to run, here, for a shell there.
  virtual Result<Strings> shell_command(const AskShell& order) = 0;

  // Ours, where the jobs run.
  virtual uid_t own_uid() const { return geteuid(); }
  // It may be some seconds old, where asking often would burden others.
  virtual Result<Overview> overview(const OverviewQuery& query) = 0;
  // On Slurm, only our own.
  virtual Result<std::vector<JobRecord>> finished(const ListFinished& page) = 0;

  // The records of a job or an array, however old. Empty if there is none.
  virtual Result<std::vector<JobRecord>> find(JobId id) = 0;
  // The unfinished jobs, and that many of the latest finished ones.
  virtual Result<std::vector<JobRecord>> recent(std::optional<int> finished) = 0;
  // Every run that had started and not ended by then, or has started since, the earliest first.
  virtual Result<std::vector<JobRecord>> runs_since(Time time) = 0;
  // Returns at the deadline, when `interrupt` is readable, or sooner: true if the job may have started or
  // ended.
  virtual Result<bool> await_change(JobId id, Steady::time_point deadline, int interrupt) = 0;

  // Of a job that waits.
  virtual Result<Prospects> prospects(const JobRecord& job) = 0;
  // Those that the job is charged to.
  virtual Result<std::vector<Budget>> budgets(const JobRecord& /*job*/) { return std::vector<Budget>{}; }
  // As it was submitted. An error once that is no longer known.
  virtual Result<std::string> script_of(const JobRecord& job) = 0;

  // Some of what the job has written, from `offset` on or else from its beginning. A job whose errors
  // go to its output has nothing in the other stream.
  virtual Result<LogPiece> read_log(const JobRecord& job, LogStream stream,
                                    std::optional<std::int64_t> offset) = 0;
  // Some of one node's file of the job's recording. Nothing at its end, or when there is none.
  virtual Result<std::string> read_recording(const JobRecord& job, const std::string& node,
                                             std::int64_t offset) = 0;

  // Copies the logs of a finished job that this back end submitted into the project here, if they are
  // elsewhere. Returns the record with its logs named by where they are to be found from here.
  virtual JobRecord bring_back_logs(JobRecord job) { return job; }
};

// Where jobs run when nothing says: local or slurm.
Result<std::string> usual_backend();
// `on` is the value of --on, if it was given.
Result<std::unique_ptr<Backend>> open_backend(std::optional<std::string> on);

// The first along that path that is not stoker under that name.
std::optional<std::string> find_real_program(std::string_view name, std::string_view search_path);
// That of sbatch, on PATH.
std::optional<std::string> find_real_slurm();
// Where a real Slurm's commands would find their configuration.
std::optional<std::string> find_slurm_conf();
bool is_stoker(const std::string& program);

}  // namespace stoker
