#include "report/summary.h"

#include <map>

#include "slurm/names.h"

namespace stoker {

std::string summarize(std::span<const JobRecord> jobs,
                      const std::function<JobReport(const JobRecord&)>& report_of, const Look& look) {
  if (jobs.size() == 1) return report_as_text(report_of(jobs.front()), look);
  std::map<JobState, std::size_t> counts;
  for (const JobRecord& job : jobs) counts[job.state] += job.array ? job.array->tasks.size() : 1;
  Strings parts;
  for (const auto& [state, count] : counts)
    parts.push_back(fmt::format("{} {}", count, look.state(state, state_name(state))));
  // One task stands for the array: the first that ran and failed, or else the longest.
  const auto failed = std::ranges::find_if(
      jobs, [](const JobRecord& job) { return job.started && job.state != JobState::Completed; });
  const auto longest =
      std::ranges::max_element(jobs, {}, [](const JobRecord& job) { return job.elapsed(*job.ended); });
  return fmt::format("Array {0}: {1}. `stoker report {0}` has them all. The {2}:\n{3}",
                     jobs.front().named_id(), join(parts, ", "),
                     failed != jobs.end() ? "first task that did not complete" : "longest task",
                     report_as_text(report_of(failed != jobs.end() ? *failed : *longest), look));
}

int exit_code_of(std::span<const JobRecord> jobs) {
  int highest = 0;
  for (const JobRecord& job : jobs) {
    if (job.state != JobState::Completed)
      highest = std::max({highest, 1, job.reason == Reason::JobLaunchFailure ? 1 : job.exit.shell_code()});
  }
  return highest;
}

std::string describe_wait(const JobRecord& job, Time now) {
  std::string text = reason_name(job);
  if (text == "None" && job.explanation.empty()) text = "The scheduler has yet to look at it";
  if (!job.explanation.empty()) text += ": " + job.explanation;
  if (!job.expected_start || job.reason == Reason::BeginTime) return text;
  return fmt::format(
      "{}. It should start by {}", text,
      format_local(*job.expected_start, *job.expected_start - now < 12h ? "%H:%M" : "%a %d %b, %H:%M"));
}

}  // namespace stoker
