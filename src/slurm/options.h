// The options of sbatch, srun and salloc, from their three sources to typed values.
#pragma once

#include <functional>

#include "base/flags.h"
#include "model/job_request.h"
#include "slurm/binding.h"
#include "slurm/container_options.h"

namespace stoker {

enum Command : std::uint8_t { kSbatch = 1, kSrun = 2, kSalloc = 4 };

// Slurm's exit status for an option that it cannot read.
inline constexpr int kExitBadOption = 255;

// --export: which of the submitter's variables go along.
struct ExportRule {
  bool all = true;
  bool login = false;  // start from what a login shell would have
  Strings entries;     // NAME or NAME=value
};

struct Options {
  JobRequest request;  // paths are still as they were written

  // What becomes of the submitter's environment.
  ExportRule export_rule;
  std::string export_file;
  std::optional<std::vector<int>> propagated_limits;  // RLIMIT_*; absent: all
  Environment for_steps;                              // sbatch's way of handing an option on to srun

  ContainerRequest container;

  // For srun.
  std::optional<JobId> job_id;
  Distribution distribution;
  std::optional<GpuBinding> gpu_binding;
  CpuBinding cpu_binding;
  int first_node = 0;
  bool exact = false;
  bool overlap = false;
  bool without_gpus = false;
  bool label = false;
  bool unbuffered = false;
  bool pty = false;
  bool multi_prog = false;
  bool preserve_env = false;
  bool kill_on_bad_exit = false;
  bool quit_on_interrupt = false;
  bool disable_status = false;
  Seconds wait_after_first_exit{0};
  std::string mpi;

  // How the command itself behaves.
  std::optional<std::string> wrap;
  std::optional<Seconds> immediate;
  std::optional<int> kill_command_signal;
  bool no_shell = false;
  bool use_min_nodes = false;
  bool parsable = false;
  bool quiet = false;
  bool verbose = false;
  bool wait = false;
  bool test_only = false;
  bool help = false;
  bool version = false;

  Strings warnings;
  bool has_lost_nodes = false;  // it asked for more nodes than tasks
};

// Who has the last word on a job's options.
enum class Judge {
  Stoker,
  Site,  // a real Slurm, which gets them as they were written: what we cannot read is merely left unread
};

// What some values are read against.
struct OptionContext {
  Time now;
  std::function<Result<std::string>(const std::string& path)> read_file;
  Judge judge = Judge::Stoker;
};

std::vector<Flag> flags_of(Command command);

// Leaves out flags that are stoker's own, such as those of `stoker run`.
Settings settings_from_flags(const CommandLine& line);
Settings settings_from_variables(Command command, const Environment& environment);

// `settings` may come in any order of origins.
Result<Options> read_options(Command command, Settings settings, const OptionContext& context);

// These two read no file and no clock, so --nodefile and the dates come to nothing useful.
// Leaves out what cannot be read.
Options read_leniently(Command command, Settings settings);
// Why the option's value is refused: by Slurm too, unless the error is only `is_unsupported`.
std::optional<Error> value_fault(Command command, const Setting& setting);

// A change to a job as it was written.
struct Revision {
  Strings dropped;  // names of options, wherever they were given
  std::vector<std::pair<std::string, std::string>> added;
  Strings variables;  // NAME=value
};
// Changes only the job's text: `reread` makes the rest follow.
void revise(Submission& job, const Revision& revision);

}  // namespace stoker
