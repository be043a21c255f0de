// From a command line, and the process that gave it, to a Submission: shared by sbatch, srun, salloc and
// `stoker run`.
#pragma once

#include "model/job_record.h"
#include "slurm/options.h"

namespace stoker {

// Flags before the first operand. A bad one exits as in Slurm.
Result<CommandLine> parse_slurm_flags(Command command, Arguments arguments);

struct CommandHelp {
  std::string_view synopsis;
  std::string_view summary;
  std::string_view example;
};

// Answers --help, --usage or --version, if one was given.
bool answer_help(Command command, const CommandLine& line, const CommandHelp& help);

// The flags over the variables of `environment` over `directives`. Remarks on what is doubtful.
Result<Options> gather_options(Command command, const CommandLine& line, const Environment& environment,
                               Settings directives = {});

// The command as it was typed, for the record.
std::string submit_line(std::string_view command, Arguments arguments);
// The request with this process's folder, host and session filled in.
Result<JobRequest> located_request(const Options& options);
Inheritance inheritance_for(const Options& options);

enum class ScriptReading {
  AsSlurm,
  AsMeant,      // see repair_script
  ForChecking,  // the same, and without warnings: the check that follows gives better ones
};

struct BatchJob {
  Options options;
  Submission submission;
};

// The first operand is the script, or else standard input is.
Result<BatchJob> prepare_batch_job(const CommandLine& line, ScriptReading reading,
                                   Judge judge = Judge::Stoker);

// Makes `request`, `environment` and `inheritance` anew from the job's text, for this process's folder and
// variables. Of the request, only the default name, the command, its arguments and the submit line are kept.
Result<Submission> reread(Submission job, Judge judge);

// What --test-only prints.
void describe_trial(const JobRecord& trial);

}  // namespace stoker
