#include <array>

#include "backend/backend.h"
#include "base/console.h"
#include "cli/verbs.h"
#include "slurm/job_ids.h"

namespace stoker {
namespace {

constexpr std::array kCancelFlags{kOnFlag};

Result<int> run_cancel(const CommandLine& line, Arguments) {
  const auto jobs = parse_job_selectors(join(line.operands, ","));
  if (!jobs) return Failure{jobs.error()}.exit_code(kExitMisuse);
  if (jobs->empty()) return misuse("name a job to cancel").advise("`stoker jobs` lists them.");
  const std::unique_ptr<Backend> backend = TRY(open_backend(line.value("on")));
  int exit_code = 0;
  for (const JobSelector& job : *jobs) {
    const auto cancelled = backend->cancel(job);
    if (cancelled) continue;
    if (is_link_failure(cancelled.error())) return Failure{cancelled.error()};
    std::vector<JobRecord> records = TRY(backend->find(job.id));
    std::erase_if(records, [&](const JobRecord& record) { return !job.matches(record); });
    if (!job.step && !std::ranges::all_of(records, is_finished, &JobRecord::state)) {
      exit_code = complain(cancelled.error());
    } else if (!records.empty() && !job.step) {
      remark("job {} has ended already", job.id);
    } else {
      exit_code = complain(fail("there is no {} {}",
                                job.step    ? "such step of job"
                                : job.tasks ? "such task of job"
                                            : "job",
                                job.id)
                               .advise("`stoker jobs` lists them.")
                               .error());
    }
  }
  return exit_code;
}

}  // namespace

constexpr Verb kCancelVerb{
    "cancel",
    "[OPTIONS] JOB...",
    "End jobs, whether they wait or run.\nA running job gets SIGTERM, and SIGKILL 30 seconds later.",
    "stoker cancel 12 13_4",
    kCancelFlags,
    run_cancel};

}  // namespace stoker
