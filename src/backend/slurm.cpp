#include "backend/slurm.h"

#include <sys/stat.h>

#include <set>
#include <thread>

#include "backend/log_file.h"
#include "backend/slurm/runs.h"
#include "backend/slurm/submit.h"
#include "base/console.h"
#include "base/files.h"
#include "base/poller.h"
#include "slurm/log_names.h"
#include "slurm/quantities.h"

namespace stoker {
namespace {

constexpr Millis kShortestPause{250};
constexpr Millis kLongestPause = 30s;
constexpr Millis kNewsInterval{250};
// The clocks of a login node, the controller and a file server.
constexpr Minutes kClockSlack{10};
// The controller sends accounting the starts of jobs every five seconds.
constexpr Seconds kAccountingLag{8};
constexpr Millis kAccountingPause{500};
constexpr std::chrono::days kLately{7};
constexpr std::chrono::days kLongAgo{365};

// What slurmstepd reports when it cannot open the job's files.
constexpr ExitStatus kFileFailure{0, 53};

bool looks_the_same(const JobRecord& a, const JobRecord& b) {
  return run_key(a) == run_key(b) && a.state == b.state;
}

}  // namespace

void QueryPace::note_query(Steady::time_point now) {
  asked_ = now;
  pause_ = std::clamp(2 * pause_, kShortestPause, kLongestPause);
}

void QueryPace::hurry() {
  shortest_ = std::min(shortest_ * 5 / 4 + kShortestPause / 4, kLongestPause);
  pause_ = std::min(pause_, std::max(shortest_, kShortestPause));
}

Result<Accepted> SlurmBackend::submit(Submission submission, const std::optional<Rehearsal>& rehearsal) {
  if (rehearsal) return fail("a rehearsal runs on this machine, not on Slurm");
  SlurmSubmitted submitted = TRY(submit_to_slurm(site_, store_, std::move(submission)));
  const JobId id = submitted.job.id;
  watched_[id] = {{std::move(submitted.job)}};
  pace_ = {};
  return Accepted{id, std::move(submitted.remarks)};
}

// scancel says nothing of a job that it does not know.
Result<> SlurmBackend::cancel(const JobSelector& job) {
  if (std::ranges::none_of(TRY(find(job.id)), [&](const JobRecord& record) {
        return job.matches(record) && !has_ended(record);
      }))
    return fail("job {} is not in the queue", job.id);
  whole_queue_due_ = {};
  auto cancelled = site_.cancel(job);
  if (!cancelled && is_link_failure(cancelled.error())) {
    remark("job {} could not be cancelled. While stoker watches it, that is tried again.", job.id);
    owed_cancels_.push_back(job);
  }
  pace_.hurry();
  return cancelled;
}

Result<SlurmBackend::Jobs> SlurmBackend::ask_queue(const Strings& filter) {
  for (Patience patience;;) {
    auto jobs = site_.queue(filter);
    pace_.note_query(Steady::now());
    if (jobs) return jobs;
    if (!patience.allows_another_try(jobs.error().message))
      return Failure{jobs.error()}.advise("Jobs that are running go on. Try again when `sinfo` answers.");
  }
}

SlurmBackend::Jobs SlurmBackend::ask_accounting(const Strings& filter) {
  auto jobs = site_.accounting(filter);
  accounting_has_failed_ = !jobs;
  if (!jobs) remark("warning: {}. What only accounting knows is left out.", jobs.error().message);
  return jobs.value_or(Jobs{});
}

void SlurmBackend::add_what_we_know(JobRecord& run) const {
  const auto asked = store_.submitted(run.named_id());
  const auto saved = run.started ? store_.saved(run) : std::nullopt;
  const bool is_ours = saved || (asked && run.uid == getuid() &&
                                 (run.restarts > 0 || abs(run.submitted - asked->submitted) < kClockSlack));
  if (!run.site) run.site.emplace();
  if (!is_ours) {
    run.site->recorder_trouble = "it was not submitted through stoker";
    return;
  }
  if (asked) {
    // The rest is Slurm's to say: a site may change it, and so may the user.
    const JobRequest& written = asked->request;
    JobRequest& request = run.request;
    std::tie(request.resources, request.output, request.error, request.append, request.command,
             request.submit_dir) = std::tie(written.resources, written.output, written.error, written.append,
                                            written.command, written.submit_dir);
    request.arguments = written.arguments;
    request.submit_line = written.submit_line;
    run.has_default_time_limit = asked->has_default_time_limit;
    // sacct changes quotes.
    if (request.name == replace_all(replace_all(written.name, "\"", "`"), "'", "`"))
      request.name = written.name;
  }
  // Slurm counts a restart while the run before it is still completing.
  if (saved) run.restarts = saved->restarts;
  if (saved && node_names(saved->allocation) == node_names(run.allocation))
    run.allocation = saved->allocation;
  // Otherwise what is in the log before the script's output is the site's, and worth showing.
  if (saved && (run.request.append || run.restarts > 0) && !saved->steps.empty() && !run.steps.empty()) {
    run.steps.front().output_offset = saved->steps.front().output_offset;
    run.steps.front().error_offset = saved->steps.front().error_offset;
  }
  if (!run.started) return;
  const Strings said = complaints_in(read_file(store_.recorder_log(run), 0).value_or(""));
  run.site->recorder_trouble =
      !said.empty() ? fmt::format("the recorder could not start ({:.300})", said.front())
      : saved || exists(store_.recorder_log(run))
          ? "the recorder had not started yet"
          : fmt::format("the job did not start, or its node cannot write in {}, which STOKER_HOME moves",
                        store_.folder());
}

// The controller has answered, so what it does not list has ended, whatever we last heard.
SlurmBackend::Jobs SlurmBackend::settled(Jobs runs, const Jobs& queued) const {
  std::set<RunKey> in_queue;
  for (const JobRecord& job : queued) in_queue.insert(run_key(job));
  std::map<JobId, int> counts;
  for (const JobRecord& run : runs) ++counts[run.named_id()];
  const auto is_stale = [&](const JobRecord& run) {
    return !has_ended(run) && !in_queue.contains(run_key(run));
  };
  std::erase_if(runs, [&](const JobRecord& run) {
    return is_stale(run) && !run.started && counts[run.named_id()]-- > 1;
  });
  for (JobRecord& run : runs) {
    // Most of a large array has been through here before, and each costs three files.
    if (!run.site || run.site->recorder_trouble.empty() || !has_ended(run)) add_what_we_know(run);
    if (run.state == JobState::Failed && run.exit == kFileFailure) {
      run.reason = Reason::JobLaunchFailure;
      run.explanation = "its node could not open its log or its input";
    }
    if (!is_stale(run)) continue;
    run.state = JobState::Unknown;
    run.ended = run.started.value_or(run.submitted);
    run.explanation = kForgotten;
  }
  return runs;
}

void SlurmBackend::update(JobId id, Watched& watched, const Jobs& queued) {
  // A task that has ended may leave the queue long before its array does.
  const bool lacks_history = watched.records.empty() && std::ranges::any_of(queued, [](const JobRecord& job) {
                               return job.array.has_value();
                             });
  watched.is_over = std::ranges::all_of(queued, has_ended);
  const bool looks_back = watched.is_over || lacks_history;
  const Jobs accounted = looks_back ? ask_accounting({fmt::format("--jobs={}", id)}) : Jobs{};
  Jobs runs = merge_runs({watched.records, looks_back ? store_.runs(id) : Jobs{}, accounted}, queued);
  const auto asked = store_.submitted(id);
  // An id comes round again.
  if (asked)
    std::erase_if(runs, [&](const JobRecord& run) { return run.submitted < asked->submitted - kClockSlack; });
  keep_last_runs(runs);
  watched.records = settled(std::move(runs), queued);
  if (asked && watched.is_over)
    add_the_unaccounted(watched.records, *asked, !queued.empty() || !accounted.empty());
}

Result<SlurmBackend::Watched> SlurmBackend::first_look(JobId id) {
  Watched watched{.news = store_.news_count(id)};
  update(id, watched, TRY(ask_queue({fmt::format("--jobs={}", id)})));
  const auto will_be_filled_in = [](const JobRecord& run) {
    return is_sketch(run) && run.started && *run.started > wall_clock() - kClockSlack;
  };
  for (const auto deadline = Steady::now() + kAccountingLag;
       watched.is_over && std::ranges::any_of(watched.records, will_be_filled_in) &&
       Steady::now() < deadline;) {
    std::this_thread::sleep_for(kAccountingPause);
    watched.records =
        settled(merge_runs({watched.records, ask_accounting({fmt::format("--jobs={}", id)})}, {}), {});
    keep_last_runs(watched.records);
  }
  if (!watched.records.empty()) return watched;
  if (auto job = site_.description(id, std::nullopt).value_or(std::nullopt)) {
    watched = {settled({*job}, {*job}), 0, has_ended(*job)};
  } else if (accounting_has_failed_) {
    return fail("job {} is not in the queue, and accounting does not answer", id).exit_code(kExitNoAnswer);
  }
  return watched;
}

// True if any job has changed. With no answer, all stay as they were.
bool SlurmBackend::refresh(Steady::time_point deadline, int interrupt) {
  if (!query_) {
    queried_ids_.clear();
    for (const auto& [id, watched] : watched_) {
      if (!watched.is_over) queried_ids_.push_back(id);
    }
    if (queried_ids_.empty() || Steady::now() < pace_.due()) return false;
    auto query = site_.begin_queue({"--jobs=" + join(queried_ids_, ",")});
    if (!query) return false;
    query_.emplace(*std::move(query));
  }
  auto answer = query_->await(deadline, interrupt);
  if (!answer) return false;
  query_.reset();
  pace_.note_query(Steady::now());
  const auto queued = site_.read_queue(*std::move(answer));
  const std::string trouble = queued ? "" : queued.error().message;
  if (trouble.empty() && !last_trouble_.empty()) remark("the controller answers again");
  if (!trouble.empty() && last_trouble_.empty())
    remark("{}. The job is not affected, and stoker keeps asking.", trouble);
  last_trouble_ = trouble;
  if (!queued) return false;
  std::erase_if(owed_cancels_, [&](const JobSelector& job) {
    const auto cancelled = site_.cancel(job);
    pace_.hurry();
    return cancelled || !is_link_failure(cancelled.error());
  });
  return take_in(queried_ids_, *queued);
}

bool SlurmBackend::take_in(const std::vector<JobId>& ids, const Jobs& queued) {
  bool has_changed = false;
  for (const JobId id : ids) {
    Jobs own;
    std::ranges::copy_if(queued, std::back_inserter(own),
                         [&](const JobRecord& job) { return JobSelector{id}.matches(job); });
    Watched& watched = watched_.at(id);
    const Jobs before = watched.records;
    // What we made up at submission gives way to the first word from Slurm.
    if (!own.empty())
      std::erase_if(watched.records, [](const JobRecord& job) { return !job.started && !has_ended(job); });
    update(id, watched, own);
    has_changed = has_changed || !std::ranges::equal(before, watched.records, looks_the_same);
  }
  if (has_changed) pace_.hurry();
  return has_changed;
}

Result<std::vector<JobRecord>> SlurmBackend::find(JobId id) {
  // A job that there was not may have come since.
  if (watched_.contains(id) && !watched_.at(id).records.empty()) {
    // What was made up at submission should not be shown if the controller is well.
    refresh(Steady::now() + (last_trouble_.empty() && !query_ ? 1s : 0s), -1);
  } else {
    watched_[id] = TRY(first_look(id));
  }
  return watched_.at(id).records;
}

Result<bool> SlurmBackend::await_change(JobId id, Steady::time_point deadline, int interrupt) {
  if (!watched_.contains(id)) return find(id).map([](const auto&) { return true; });
  while (true) {
    if (Steady::now() >= news_due_) {
      for (auto& [watched_id, watched] : watched_) {
        const std::int64_t count = watched.is_over ? watched.news : store_.news_count(watched_id);
        if (std::exchange(watched.news, count) != count) pace_.hurry();
      }
      news_due_ = Steady::now() + kNewsInterval;
    }
    const Steady::time_point pause_end = std::min(deadline, news_due_);
    if (refresh(pause_end, interrupt)) return true;
    if (Steady::now() >= deadline || wait_until_readable(interrupt, pause_end)) return false;
  }
}

Result<SlurmBackend::Jobs> SlurmBackend::own_runs(Time since, std::optional<int> newest) {
  const Jobs queued = TRY(ask_queue({"--me"}));
  const std::vector<JobId> ids = store_.ids_since(since);
  Jobs saved;
  const auto latest = std::span{ids}.last(std::min<std::size_t>(ids.size(), newest.value_or(kNoLimit)));
  for (const JobId id : latest) std::ranges::move(store_.runs(id), std::back_inserter(saved));
  const Jobs accounted = ask_accounting(
      {fmt::format("--uid={}", getuid()), "--starttime=" + format_date(since), "--endtime=now"});
  Jobs runs = settled(merge_runs({saved, accounted}, queued), queued);
  std::set<JobId> known;
  for (const JobRecord& run : runs) known.insert(run.named_id());
  for (const JobId id : latest) {
    Jobs forgotten;
    if (const auto asked = known.contains(id) ? std::nullopt : store_.submitted(id))
      add_the_unaccounted(forgotten, *asked, false);
    std::ranges::move(forgotten, std::back_inserter(runs));
  }
  return runs;
}

Result<std::vector<JobRecord>> SlurmBackend::recent(std::optional<int> finished) {
  Jobs jobs = TRY(own_runs(wall_clock() - (finished ? kLately : kLongAgo), finished));
  keep_last_runs(jobs);
  std::ranges::stable_sort(jobs, std::greater{}, [](const JobRecord& job) {
    return std::pair{job.ended.value_or(Time::max()), job.id};
  });
  const auto unfinished = static_cast<std::size_t>(std::ranges::count(jobs, false, has_ended));
  jobs.resize(std::min(jobs.size(), unfinished + finished.value_or(kNoLimit)));
  std::ranges::sort(jobs, {}, &JobRecord::id);
  return jobs;
}

Result<std::vector<JobRecord>> SlurmBackend::runs_since(Time time) {
  Jobs runs = TRY(own_runs(time, std::nullopt));
  std::erase_if(runs, [&](const JobRecord& run) { return !run.started || (run.ended && *run.ended < time); });
  // Accounting before 24.05 does not count restarts.
  for (std::size_t i = 1; i < runs.size(); ++i) {
    if (runs[i].id == runs[i - 1].id) runs[i].restarts = std::max(runs[i].restarts, runs[i - 1].restarts + 1);
  }
  std::ranges::sort(runs, {}, [](const JobRecord& run) { return std::pair{run.started, run.id}; });
  return runs;
}

// Slurm cannot be asked how a waiting job would fare with another request, so there are no alternatives.
Result<Prospects> SlurmBackend::prospects(const JobRecord& job) {
  Prospects found;
  const std::string reason = job.site ? job.site->reason : "";
  if (reason.starts_with("Dependency")) {
    found.dependencies = TRY(site_.dependencies(job.id));
  } else if (reason.empty() || reason == "Resources" || reason == "Priority") {
    found.holders = TRY(ask_queue({"--partition=" + join(job.request.partitions, ","), "--states=RUNNING"}));
  }
  return found;
}

Result<std::string> SlurmBackend::script_of(const JobRecord& job) {
  const auto asked = store_.submitted(job.named_id());
  if (asked && asked->request.command == job.request.command) {
    if (auto kept = store_.script(job.named_id())) return kept;
  }
  if (auto unchanged = read_unchanged_script(job)) return unchanged;
  return site_.script(job.id);
}

Result<LogPiece> SlurmBackend::read_log(const JobRecord& job, LogStream stream,
                                        std::optional<std::int64_t> offset) {
  if (is_sketch(job) && job.started && !output_pattern(job).starts_with('/'))
    return fail("accounting does not say in which folder job {} ran", job.id)
        .advise("Try again in a minute.");
  if (offset) return read_log_file(job, stream, offset);
  // A job counts as running before its node has opened the log, which until then is missing, or an earlier
  // job's.
  const LogPaths paths = log_paths(job);
  struct stat log {};
  const bool is_there = stat((stream == LogStream::Output ? paths.output : paths.error).c_str(), &log) == 0;
  const bool is_fresh = !job.request.append && job.restarts == 0;
  // Where this run's part of an old log begins only its recorder can say, which takes a moment.
  const Time after = job.started.value_or(Time{}) + (is_fresh ? 0s : 5s);
  const bool is_begun = store_.saved(job) ||
                        (is_there && (is_fresh ? log.st_mtime > unix_seconds(after) : wall_clock() > after));
  if (!has_ended(job) && !is_begun) return LogPiece{};
  if (is_fresh) return read_log_file(job, stream, offset);
  JobRecord known = job;
  add_what_we_know(known);
  return read_log_file(known, stream, offset);
}

Result<std::string> SlurmBackend::read_recording(const JobRecord& job, const std::string& node,
                                                 std::int64_t offset) {
  return read_recording_file(store_.folder_of_run(job), node, offset);
}

}  // namespace stoker
