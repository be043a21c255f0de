#include <array>

#include "base/console.h"
#include "cli/follower.h"
#include "cli/verbs.h"
#include "slurm/job_ids.h"
#include "view/named_jobs.h"

namespace stoker {
namespace {

constexpr auto kLogsFlags =
    std::to_array<Flag>({{"follow", 'f', "", "go on until the job has ended"}, kOnFlag});

Result<JobSelector> chosen_job(Backend& backend, const Strings& operands) {
  if (operands.size() > 1) return misuse("name one job");
  if (!operands.empty()) {
    auto selector = parse_job_selector(operands.front());
    if (!selector) return misuse("\"{}\" is not a job id", operands.front());
    return selector;
  }
  return JobSelector{TRY(latest_job(backend))};
}

Result<int> run_logs(const CommandLine& line, Arguments) {
  const std::unique_ptr<Backend> backend = TRY(open_backend(line.value("on")));
  Follower follower{*backend, TRY(chosen_job(*backend, line.operands))};
  TRY(follower.catch_up());
  const JobRecord& job = follower.records().front();
  if (!job.request.is_batch) return fail("job {} has no log: its output went to its srun or salloc", job.id);
  if (is_finished(job.state) && job.steps.empty())
    remark("job {} never started{}", format_job_id(job),
           job.explanation.empty() ? "" : ": " + job.explanation);
  if (line.has("follow")) TRY(follower.follow());
  if (follower.trouble()) return Failure{*follower.trouble()};
  return 0;
}

}  // namespace

constexpr Verb kLogsVerb{
    "logs",
    "[OPTIONS] [JOB]",
    "Show what a job wrote; by default, the latest job.\nA separate error file goes to standard error.",
    "stoker logs -f 12",
    kLogsFlags,
    run_logs};

}  // namespace stoker
