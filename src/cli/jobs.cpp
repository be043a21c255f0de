#include <array>

#include "backend/backend.h"
#include "base/console.h"
#include "cli/verbs.h"
#include "report/job_list.h"
#include "slurm/job_ids.h"

namespace stoker {
namespace {

constexpr int kRecentJobs = 10;

constexpr auto kFlags = std::to_array<Flag>({
    {"all", 'a', "", "every finished job, not just the last ten"},
    {"json", 0, "", "print JSON"},
    kOnFlag,
});

Result<std::vector<JobRecord>> named_jobs(Backend& backend, const Strings& names) {
  std::vector<JobRecord> jobs;
  for (const std::string& name : names) {
    const auto selector = parse_job_selector(name);
    if (!selector) return misuse("\"{}\" is not a job id", name);
    const std::size_t before = jobs.size();
    std::ranges::copy_if(TRY(backend.find(selector->id)), std::back_inserter(jobs),
                         [&](const JobRecord& job) { return selector->matches(job); });
    if (jobs.size() == before)
      return fail("there is no job {}", name).advise("`stoker jobs --all` lists them.");
  }
  return jobs;
}

Result<int> run(const CommandLine& line, Arguments) {
  const std::unique_ptr<Backend> backend = TRY(open_backend(line.value("on")));
  const std::vector<JobRecord> jobs =
      TRY(line.operands.empty() ? backend->recent(line.has("all") ? std::nullopt : std::optional{kRecentJobs})
                                : named_jobs(*backend, line.operands));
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
                         kFlags,
                         run};

}  // namespace stoker
