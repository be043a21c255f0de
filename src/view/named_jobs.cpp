#include "view/named_jobs.h"

#include "slurm/job_ids.h"

namespace stoker {
namespace {

std::string name_selected(const JobSelector& selector) {
  if (!selector.tasks) return std::to_string(selector.id);
  const std::string tasks = format_indices(*selector.tasks);
  return fmt::format("{}_{}", selector.id, selector.tasks->size() > 1 ? "[" + tasks + "]" : tasks);
}

}  // namespace

Result<std::vector<JobRecord>> selected_jobs(Backend& backend, const JobSelector& selector) {
  std::vector<JobRecord> jobs = TRY(backend.find(selector.id));
  std::erase_if(jobs, [&](const JobRecord& job) { return !selector.matches(job); });
  if (jobs.empty())
    return fail("there is no job {}", name_selected(selector)).advise("`stoker jobs --all` lists them.");
  std::ranges::sort(jobs, {}, [](const JobRecord& job) { return job.array ? job.array->tasks.front() : 0; });
  return jobs;
}

Result<std::vector<JobRecord>> named_jobs(Backend& backend, const std::string& name) {
  const auto selector = parse_job_selector(name);
  if (!selector) return fail("\"{}\" is not a job id", name).exit_code(kExitMisuse);
  return selected_jobs(backend, *selector);
}

Result<JobId> latest_job(Backend& backend) {
  const std::vector<JobRecord> jobs = TRY(backend.recent(1));
  if (jobs.empty()) return fail("there are no jobs yet");
  return std::ranges::max(jobs, {}, &JobRecord::submitted).named_id();
}

}  // namespace stoker
