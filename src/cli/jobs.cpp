#include <array>

#include "base/console.h"
#include "cli/verbs.h"
#include "report/job_list.h"
#include "view/named_jobs.h"
#include "view/reporting.h"

namespace stoker {
namespace {

constexpr int kRecentJobs = 10;

constexpr auto kJobsFlags = std::to_array<Flag>({
    {"all", 'a', "", "every finished job, not just the last ten"},
    {"json", 0, "", "print JSON"},
    kOnFlag,
});

Result<int> run_jobs(const CommandLine& line, Arguments) {
  const std::unique_ptr<Backend> backend = TRY(open_backend(line.value("on")));
  std::vector<JobRecord> jobs;
  if (line.operands.empty())
    jobs = TRY(backend->recent(line.has("all") ? std::nullopt : std::optional{kRecentJobs}));
  for (const std::string& name : line.operands)
    std::ranges::copy(TRY(named_jobs(*backend, name)), std::back_inserter(jobs));
  if (line.has("json")) {
    print_text(jobs_as_json(jobs, wall_clock()));
  } else if (jobs.empty()) {
    remark("no jobs yet; `stoker run SCRIPT` starts one");
  } else {
    print_text(jobs_as_table(jobs, wall_clock()));
  }
  return 0;
}

}  // namespace

constexpr Verb kJobsVerb{"jobs",
                         "[OPTIONS] [JOB...]",
                         "List the jobs that wait, run or have lately ended.",
                         "stoker jobs --json 12",
                         kJobsFlags,
                         run_jobs};

}  // namespace stoker
