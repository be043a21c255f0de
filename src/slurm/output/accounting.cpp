#include "slurm/output/accounting.h"

#include "slurm/job_ids.h"
#include "slurm/output/accounting_fields.h"
#include "slurm/output/job_facts.h"
#include "slurm/quantities.h"

namespace stoker::output {
namespace {

// A spell that has not ended goes on for ever.
bool overlaps(std::optional<Time> from, std::optional<Time> to, const Window& window) {
  return from && *from <= window.until && (!to || *to >= window.since);
}

bool was_in_state(const JobRecord& job, JobState state, const Window& window) {
  switch (state) {
    case JobState::Pending: return overlaps(job.eligible, job.started ? job.started : job.ended, window);
    case JobState::Running: return overlaps(job.started, job.ended, window);
    case JobState::Suspended: return overlaps(job.suspended_since, job.ended, window);
    case JobState::Completing: return job.state == state;
    default: return job.state == state && overlaps(job.ended, job.ended, window);
  }
}

bool is_in_window(const JobRecord& job, const AccountingQuery& query, const Window& window) {
  if (query.states) {
    return std::ranges::any_of(*query.states,
                               [&](JobState state) { return was_in_state(job, state, window); });
  }
  // A job that never became eligible shows only when it is named.
  if (query.filter.jobs.empty())
    return overlaps(job.eligible ? job.eligible : job.started, job.ended, window);
  return (!query.since && !query.until) || overlaps(job.submitted, job.ended, window);
}

void truncate(Time& started, std::optional<Time>& ended, const Window& window, Time now) {
  started = std::clamp(started, window.since, window.until);
  ended = std::clamp(ended.value_or(now), started, window.until);
}

void truncate(JobRecord& job, const Window& window, Time now) {
  if (job.started) truncate(*job.started, job.ended, window, now);
  std::erase_if(job.steps,
                [&](const StepRecord& step) { return !overlaps(step.started, step.ended, window); });
  for (StepRecord& step : job.steps) truncate(step.started, step.ended, window, now);
}

// By the second of submission. Within one, plain jobs come first, then each array task by task.
std::vector<const JobRecord*> in_order_of_submission(std::span<const JobRecord> jobs) {
  std::vector<const JobRecord*> ordered;
  for (const JobRecord& job : jobs) ordered.push_back(&job);
  std::ranges::stable_sort(ordered, {}, [](const JobRecord* job) {
    return std::tuple{unix_seconds(job->submitted), job->array ? job->array->array_id : 0,
                      job->array ? job->array->tasks.front() : 0};
  });
  return ordered;
}

std::vector<const StepRecord*> chosen_steps(const JobRecord& job, const JobSelector& selector,
                                            bool all_steps) {
  std::vector<const StepRecord*> steps = live_steps(job);
  if (selector.step) {
    std::erase_if(steps, [&](const StepRecord* step) { return step->id != *selector.step; });
  } else if (all_steps) {
    std::ranges::sort(steps, {}, &StepRecord::id);
  } else if (!steps.empty()) {
    steps.resize(steps.front()->id == kBatchStep ? 0 : 1);
  }
  return steps;
}

Error nothing_running(std::span<const JobRecord> jobs, const JobSelector& selector) {
  const auto job = std::ranges::find_if(jobs, [&](const JobRecord& each) { return selector.matches(each); });
  if (job == jobs.end()) return fail("couldn't get steps for job {}", selector.id).error();
  if (selector.step) {
    return fail("StepId={}.{} not found running.", selector.id, format_step_id(*selector.step)).error();
  }
  Failure failure = fail("No steps running for job {}", selector.id);
  if (live_steps(*job).empty()) return std::move(failure).error();
  return std::move(failure)
      .advise("Its batch script is the step {}.batch; --allsteps shows that too.", selector.id)
      .error();
}

}  // namespace

Result<Window> AccountingQuery::window(Time now) const {
  Window window{since.value_or(Time{}), until.value_or(states ? since.value_or(now) : now)};
  if (!since && filter.jobs.empty()) {
    window.since = states ? std::min(now, window.until) : parse_date("today", now, Tense::Past).value_or(now);
  }
  if (window.since > window.until) {
    return fail("Start time ({}) requested is after end time ({}).", format_date(window.since),
                format_date(window.until))
        .advise("Give both --starttime and --endtime; they default to midnight and now.");
  }
  return window;
}

Result<std::string> report_accounting(std::vector<JobRecord> jobs, const AccountingQuery& query,
                                      const ReportFormat& format, const Style& style) {
  const AccountingFields& fields = sacct_fields();
  ReportWriter report = TRY(ReportWriter::start(headings_of(fields), format, style));
  const Window window = TRY(query.window(style.now));
  std::erase_if(jobs, [&](const JobRecord& job) { return !is_in_window(job, query, window); });
  keep_matching(jobs, query.filter);
  if (query.truncate) {
    for (JobRecord& job : jobs) truncate(job, window, style.now);
  }
  for (const JobRecord* job : in_order_of_submission(jobs)) {
    if (query.one_per_task && job->array && !job->array_task()) {
      for (const int task : job->array->tasks.expand())
        report.add(fields, AccountingRow{*job, style, nullptr, task});
    } else if (!query.with_steps || query.filter.names_whole(*job)) {
      report.add(fields, AccountingRow{*job, style});
    }
    if (!query.with_steps) continue;
    for (const StepRecord& step : job->steps) {
      if (query.filter.names_step(*job, step.id)) report.add(fields, AccountingRow{*job, style, &step});
    }
  }
  return std::move(report).finish();
}

Result<Listing> report_live_steps(std::span<const JobRecord> jobs, std::span<const JobSelector> selectors,
                                  bool all_steps, const ReportFormat& format, const Style& style) {
  const AccountingFields& fields = sstat_fields();
  ReportWriter report = TRY(ReportWriter::start(headings_of(fields), format, style));
  std::vector<Error> complaints;
  for (const JobSelector& selector : selectors) {
    bool found = false;
    for (const JobRecord& job : jobs) {
      if (!selector.matches(job)) continue;
      for (const StepRecord* step : chosen_steps(job, selector, all_steps)) {
        report.add(fields, AccountingRow{job, style, step});
        found = true;
      }
    }
    if (!found) complaints.push_back(nothing_running(jobs, selector));
  }
  return Listing{std::move(report).finish(), std::move(complaints)};
}

}  // namespace stoker::output
