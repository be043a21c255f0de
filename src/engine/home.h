// Where an engine keeps its files, and how commands and jobs find it.
#pragma once

#include <array>

#include "base/environment.h"
#include "base/result.h"
#include "model/units.h"

namespace stoker {

inline constexpr auto kSlurmCommands =
    std::to_array<std::string_view>({"sacct", "sacctmgr", "salloc", "sbatch", "sbcast", "scancel", "scontrol",
                                     "sinfo", "sprio", "squeue", "srun", "sshare", "sstat"});
// The sites' names for verbs of ours.
inline constexpr auto kSiteCommands =
    std::to_array<std::string_view>({"enroot", "gpualloc", "jump_into", "profile_plot", "seff"});
inline constexpr auto kModuleCommands = std::to_array<std::string_view>({"module", "ml"});

// As --on or STOKER_ON: the user's private engine, on a machine that has a shared one.
inline constexpr std::string_view kOwnEngine = "own";

// Set in jobs and sandboxes: the state folder of their engine.
inline constexpr const char* kEngineVariable = "STOKER_ENGINE";
// Set in rehearsals: JobRecord::rehearsal.
inline constexpr const char* kRehearsalVariable = "STOKER_REHEARSAL";

struct Home {
  std::string config;
  std::string state;  // per host, since homes are often shared
  // Root's engine serves all the machine's users from it. Any other state folder is private.
  bool is_shared = false;

  // From the enclosing job, STOKER_HOME, the machine's shared engine, or the XDG variables. Touches nothing.
  static Home locate();
  // The same, but never a shared one.
  static Home own();
  // For `engine serve --system`.
  static Home of_system();
  // Both under one folder.
  static Home under(const std::string& folder);

  // Makes the state folder, and refuses one that is another user's.
  Result<> prepare() const;

  std::string socket() const { return state + "/engine.sock"; }
  std::string engine_lock() const { return state + "/engine.lock"; }
  std::string start_lock() const { return state + "/start.lock"; }
  std::string log() const { return state + "/engine.log"; }
  std::string ledger() const { return state + "/ledger.db"; }
  std::string spool() const { return state + "/spool"; }
  // Present in a sandbox, where nothing needs to survive a power cut or a logout.
  std::string disposable_mark() const { return state + "/disposable"; }

  // Present while the machine's users are to use this engine. It names the configuration's folder.
  std::string shared_mark() const { return state + "/shared"; }

  std::string job_folder(JobId job, int run) const {
    return fmt::format("{}/{}.{}.files", keepers(), job, run);
  }
  std::string keepers() const { return state + "/keepers"; }
  std::string keeper_socket(JobId job) const { return fmt::format("{}/{}.sock", keepers(), job); }
  std::string journal(JobId job, int run) const {
    return fmt::format("{}/{}.{}.journal", keepers(), job, run);
  }
  std::string recording(JobId job, int run) const {
    return fmt::format("{}/recordings/{}.{}", state, job, run);
  }
  std::string hosts_file(JobId rehearsal) const { return fmt::format("{}/{}.hosts", keepers(), rehearsal); }

  // The cluster as it was when the configuration last loaded.
  std::string last_good_cluster() const { return state + "/last-good-cluster"; }
  // A slurm.conf that stops a real Slurm's commands, should a job that has reset its PATH find them.
  std::string barrier() const { return state + "/not-slurm.conf"; }

  // Links to the binary, under Slurm's names and under those of the stand-in for `module`.
  std::string commands() const { return state + "/bin"; }
  std::string module_stand_in() const { return state + "/rehearsal-bin"; }

  // The command that runs this home's engine in the background.
  Strings engine_command() const;
  // Makes Slurm's names mean this engine. Returns what it put at the front of PATH.
  std::string announce_in(Environment& environment, JobId rehearsal) const;
};

// The rehearsal that this process runs in, or 0.
JobId enclosing_rehearsal();

// Links each name in `folder` to this program, replacing links that point elsewhere.
Result<> link_names(const std::string& folder, std::span<const std::string_view> names);

}  // namespace stoker
