// Starting one of a job's processes.
#pragma once

#include "base/fd.h"
#include "wire/keeper_messages.h"

namespace stoker {

// Every process of a job carries it, with the path of the job's journal.
inline constexpr const char* kJobMarker = "STOKER_JOB";

// Of a job's logs, under a shared engine.
inline constexpr mode_t kPrivateLogMode = 0600;

// Ours without the marker, for a daemon that must not be taken for part of the job that we are in.
Environment unmarked_environment();

// What all of a job's processes have in common.
struct JobSite {
  std::vector<Fd> namespaces;
  std::uint8_t variables_to_hide = 0;
  std::string journal_path;
  bool is_confined = false;  // by a shared engine
  std::string scratch;
  // Of a confined job, on the real node.
  Fd gpu_mask;
  std::string cgroup;
  std::vector<int> cpus;
};

struct TaskSpec {
  const NodeShare& node;
  const std::string& work_dir;
  const Inheritance& inheritance;
  Strings argv;
  Environment environment;
  std::vector<int> fds;
  std::vector<int> cpus;
  bool has_terminal = false;
};

// The task leads a session of its own. What goes wrong after the fork is told on its standard error,
// and ends it with errno as its status, as in Slurm.
Result<pid_t> start_task(const JobSite& site, TaskSpec task);
// The same for the batch shell, which borrows our memory until it has exec'd, and so spares a fork its page
// faults. We wait meanwhile, and what it has allocated stays: once is harmless, and for every task is not.
Result<pid_t> start_task_in_place(const JobSite& site, TaskSpec task);

// Of the line that tells of a job's or a step's end.
std::string_view cause_suffix(JobState why);

// How the kernel would run the script, worked out here so that the spool may be mounted noexec.
Strings batch_command(std::string_view first_line, const std::string& script_path, const Strings& arguments,
                      const std::string& commands_folder);

}  // namespace stoker
