#include "view/web/history.h"

#include "slurm/job_ids.h"
#include "view/reporting.h"

namespace stoker::web {
namespace {

// Between steps, the thread does other work.
constexpr Millis kLongestReading{15};

std::string identity_of(const JobRecord& job) {
  return fmt::format("{} {:x}", format_job_id(job), job.submitted.time_since_epoch().count());
}

bool lacks_figures(const Run& run) { return run.started && !run.figures; }

}  // namespace

void History::look_for_news() {
  // An end may be told after a later one. With no job yet, only our own clock says when to look from.
  const Millis lag = state_.is_own_only ? 2min : 2s;
  const Time since = runs_.empty() ? begun_ - 1h : runs_.begin()->first.first - lag;
  if (to_list_.empty() || to_list_.front().before) to_list_.push_front({.since = since});
}

Result<bool> History::step(Backend& backend) {
  Result<> done;
  if (!to_list_.empty()) {
    done = list_page(backend);
  } else if (to_read_.empty() && !to_fetch_.empty()) {
    done = fetch_again(backend);
  }
  if (done) read_recordings(backend);
  const std::scoped_lock lock{mutex_};
  state_.trouble = done ? std::nullopt : std::optional{done.error()};
  if (!done) return Failure{done.error()};
  const bool has_more = !to_list_.empty() || !to_read_.empty() || !to_fetch_.empty();
  state_.is_listed = to_list_.empty();
  // The second asking may not have brought all of them.
  if (!has_more && state_.unread > 0) {
    for (auto& [key, run] : runs_) {
      if (lacks_figures(run)) run.figures.emplace();
    }
    state_.unread = 0;
  }
  state_.was_whole |= !has_more;
  return has_more;
}

Result<> History::list_page(Backend& backend) {
  ListFinished page = to_list_.front();
  page.most = page_;
  page.with_earlier_runs = true;
  std::vector<JobRecord> jobs = TRY(backend.finished(page));
  to_list_.pop_front();
  std::erase_if(jobs, [](const JobRecord& job) { return !job.ended; });
  if (std::ssize(jobs) >= page_) {
    const std::scoped_lock lock{mutex_};
    const bool is_full = !page.since && runs_.size() + jobs.size() >= kMostRuns;
    state_.is_cut_short |= is_full;
    if (!is_full) to_list_.push_front({page.since, jobs.back().ended});
  }
  std::erase_if(jobs, [&](const JobRecord& job) { return !add(job); });
  if (jobs.empty()) return {};
  if (std::ssize(to_read_) < page_ || !page.before) {
    std::ranges::move(jobs, std::inserter(to_read_, page.before ? to_read_.end() : to_read_.begin()));
  } else {
    to_fetch_.push_back({jobs.back().ended, *jobs.front().ended + 1ms, 2 * page_, true});
  }
  return {};
}

// True if it is new, and has a recording to read.
bool History::add(const JobRecord& job) {
  const auto [end, is_new] = ends_.try_emplace(identity_of(job), *job.ended);
  const auto known = is_new ? runs_.end() : runs_.find(Key{end->second, end->first});
  if (known != runs_.end() && end->second == job.ended && known->second.state == job.state) return false;
  Run run = Run::of(job, *job.ended);
  end->second = run.ended;
  const std::scoped_lock lock{mutex_};
  if (known != runs_.end()) {
    state_.unread -= lacks_figures(known->second) ? 1 : 0;
    runs_.erase(known);
  }
  state_.unread += lacks_figures(run) ? 1 : 0;
  state_.is_own_only = job.site.has_value();
  runs_.emplace(Key{end->second, end->first}, std::move(run));
  state_.runs = runs_.size();
  return job.started.has_value();
}

Result<> History::fetch_again(Backend& backend) {
  std::ranges::move(TRY(backend.finished(to_fetch_.front())), std::back_inserter(to_read_));
  to_fetch_.pop_front();
  return {};
}

void History::read_recordings(Backend& backend) {
  for (const auto deadline = Steady::now() + kLongestReading; !to_read_.empty() && Steady::now() < deadline;
       to_read_.pop_front()) {
    const JobRecord& job = to_read_.front();
    const auto known = runs_.find(Key{job.ended.value_or(Time{}), identity_of(job)});
    if (known == runs_.end() || !lacks_figures(known->second)) continue;
    const RunFigures figures = RunFigures::of(report_on(backend, job, grid_, Detail::Figures));
    const std::scoped_lock lock{mutex_};
    known->second.figures = figures;
    --state_.unread;
  }
}

HistoryState History::each(const std::function<bool(const Run&)>& visit) const {
  const std::scoped_lock lock{mutex_};
  for (const auto& [key, run] : runs_) {
    if (!visit(run)) break;
  }
  return state_;
}

}  // namespace stoker::web
