#include <array>

#include "base/process.h"
#include "cli/verbs.h"
#include "slurm/job_ids.h"
#include "view/job_shell.h"
#include "view/named_jobs.h"
#include "view/reporting.h"

namespace stoker {
namespace {

constexpr auto kShellFlags = std::to_array<Flag>({kOnFlag, {"inside", 0, "", ""}});

Result<JobRecord> choose_job(Backend& backend, std::span<const std::string> operands) {
  std::vector<JobRecord> jobs =
      TRY(operands.empty() ? backend.recent(0) : named_jobs(backend, operands.front()));
  const auto is_running = [](const JobRecord& job) { return job.state == JobState::Running; };
  if (operands.empty() || std::ranges::any_of(jobs, is_running)) std::erase_if(jobs, std::not_fn(is_running));
  if (jobs.empty()) return fail("no job of yours is running").advise("`stoker jobs` lists them.");
  if (jobs.size() == 1 || !is_running(jobs.front())) return std::move(jobs.front());
  Strings names;
  for (const JobRecord& job : std::span{jobs}.first(std::min<std::size_t>(jobs.size(), 10)))
    names.push_back(format_job_id(job));
  return misuse("{} jobs are running", jobs.size()).advise("Name one, such as {}.", join(names, ", "));
}

Result<int> run_shell(const CommandLine& line, Arguments arguments) {
  const auto dashes = std::ranges::find(arguments, "--");
  const Strings command{dashes == arguments.end() ? dashes : dashes + 1, arguments.end()};
  if (line.has("inside")) return become_shell(command);
  const std::span operands =
      std::span{line.operands}.first(line.operands.size() - std::min(command.size(), line.operands.size()));
  if (operands.size() > 2)
    return misuse("name a job, and perhaps one of its nodes")
        .advise("A command goes after --, as in `stoker shell 12 -- nvidia-smi`.");

  std::unique_ptr<Backend> backend = TRY(open_backend(line.value("on")));
  const JobRecord job = TRY(choose_job(*backend, operands));
  const Strings argv = TRY(shell_command(*backend, job, operands.size() > 1 ? operands[1] : "", command,
                                         isatty(STDIN_FILENO) == 1 && isatty(STDOUT_FILENO) == 1));
  backend.reset();
  return fail("cannot run {}", argv.front()).because(exec_command(argv, environment_for_shell()));
}

}  // namespace

constexpr Verb kShellVerb{"shell",
                          "[OPTIONS] [JOB [NODE]] [-- COMMAND...]",
                          "Open a shell in a running job, with its GPUs, environment and container.\n"
                          "Without JOB, in the only one that runs. NODE is a name, or a position from 0.",
                          "stoker shell 12 -- nvidia-smi",
                          kShellFlags,
                          run_shell};

}  // namespace stoker
