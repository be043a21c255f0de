// What the views ask of a real Slurm.
#include "backend/shell_step.h"
#include "backend/slurm.h"
#include "base/files.h"

namespace stoker {
namespace {

constexpr Seconds kShortestLook{5};
// So a large queue, or a slow controller, is asked less often.
constexpr int kPauseForEachAsking = 200;
constexpr Seconds kLongestLook{60};
constexpr std::chrono::days kLatestHistory{7};
constexpr std::chrono::days kWholeHistory{365};

}  // namespace

Result<> SlurmBackend::hold(const JobSelector& job, bool holds) {
  whole_queue_due_ = {};
  pace_.hurry();
  return site_.hold(job, holds);
}

Result<Strings> SlurmBackend::shell_command(const AskShell& order) {
  return shell_step({site_.program("srun")}, order);
}

Result<Overview> SlurmBackend::overview(const OverviewQuery& query) {
  if (const Steady::time_point began = Steady::now(); began >= whole_queue_due_) {
    whole_queue_due_ = began + kShortestLook;
    // If this fails, what was known before must not pass for the present.
    whole_queue_ = {};
    Overview fresh{std::string{cut(base_name(store_.folder()), '.').after.value_or("")}, TRY(site_.nodes())};
    for (JobRecord& job : TRY(site_.queue({}))) {
      if (is_finished(job.state)) continue;
      if (job.uid == geteuid() && job.started) add_what_we_know(job);
      (job.state == JobState::Pending ? fresh.waiting : fresh.running).push_back(std::move(job));
    }
    whole_queue_ = std::move(fresh);
    whole_queue_due_ =
        Steady::now() + std::clamp<Steady::duration>(kPauseForEachAsking * (Steady::now() - began),
                                                     kShortestLook, kLongestLook);
  } else if (whole_queue_.nodes.empty()) {
    return fail("Slurm's controller does not answer").exit_code(kExitNoAnswer);
  }
  Overview overview{whole_queue_.cluster, whole_queue_.nodes, whole_queue_.running};
  std::vector<const JobRecord*> waiting;
  for (const JobRecord& job : whole_queue_.waiting) waiting.push_back(&job);
  overview.waiting_count = static_cast<std::int64_t>(choose_waiting(waiting, query));
  for (const JobRecord* job : waiting) overview.waiting.push_back(*job);
  return overview;
}

Result<std::vector<JobRecord>> SlurmBackend::finished(const ListFinished& page) {
  const Time before = page.before.value_or(Time::max());
  const Time earliest = page.since.value_or(wall_clock() - kWholeHistory);
  Jobs jobs;
  // Accounting is slow over a long time, so the last days come first.
  for (const Time since : {std::max(earliest, wall_clock() - kLatestHistory), earliest}) {
    jobs = TRY(own_runs(since, std::nullopt));
    std::erase_if(jobs, [&](const JobRecord& job) {
      return !is_finished(job.state) || (job.state == JobState::Requeued && !page.with_earlier_runs) ||
             job.ended < since || job.ended >= before;
    });
    if (std::ssize(jobs) >= page.most || since == earliest) break;
  }
  std::ranges::stable_sort(jobs, std::greater{}, &JobRecord::ended);
  if (page.most <= 0) jobs.clear();
  while (std::ssize(jobs) > page.most && jobs.back().ended != jobs[page.most - 1].ended) jobs.pop_back();
  return jobs;
}

}  // namespace stoker
