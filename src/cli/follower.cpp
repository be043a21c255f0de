#include "cli/follower.h"

#include "base/console.h"
#include "base/fd.h"
#include "base/poller.h"
#include "report/summary.h"
#include "slurm/hostlist.h"
#include "slurm/job_ids.h"
#include "slurm/log_names.h"
#include "view/named_jobs.h"

namespace stoker {
namespace {

// Short at first and after news, so that a quick job feels quick; long for one that runs for days.
constexpr Millis kShortestPause{5};
constexpr Millis kLongestPause{200};
constexpr Seconds kRefreshInterval{2};

bool is_starting(const JobRecord& job) {
  return holds_resources(job.state) && job.request.is_batch && job.steps.empty();
}

void show(LogStream stream, std::string bytes, std::string& pending) {
  const int fd = stream == LogStream::Output ? STDOUT_FILENO : STDERR_FILENO;
  const std::string text = isatty(fd) == 1 ? printable_log(pending += bytes) : std::move(bytes);
  if (stream == LogStream::Output) {
    print_text(text);
  } else {
    std::ignore = write_all(fd, text);
  }
}

}  // namespace

Result<> Follower::refresh() {
  records_ = TRY(selected_jobs(backend_, selector_));
  show_wait();
  return {};
}

void Follower::show_wait() {
  const auto waiting = std::ranges::find(records_, JobState::Pending, &JobRecord::state);
  // A brief job may have started and ended between two looks.
  const auto running = std::ranges::find_if(records_, [&](const JobRecord& job) {
    return holds_resources(job.state) || (job.started && waiting == records_.end());
  });
  if (running != records_.end()) {
    if (!std::exchange(last_wait_, {}).empty())
      remark("job {} has started on {}", format_job_id(*running),
             fold_hostlist(node_names(running->allocation)));
  } else if (waiting != records_.end()) {
    std::string wait = describe_wait(*waiting, wall_clock());
    if (wait != last_wait_) remark("job {} is waiting. {}", format_job_id(*waiting), wait);
    last_wait_ = std::move(wait);
  }
}

// Of tasks that append to one log, the first that we hear of need not be the first that wrote.
void Follower::show_skipped(const JobRecord& job, LogStream stream, Position& position) {
  auto piece = backend_.read_log(job, stream, std::nullopt);
  if (!piece || piece->bytes.empty()) return;
  position.writers.insert(job.id);
  std::int64_t from = piece->next - std::ssize(piece->bytes);
  const std::int64_t end = std::exchange(position.begin, std::min(position.begin, from));
  std::string pending;
  for (; from < end && piece && !piece->bytes.empty(); piece = backend_.read_log(job, stream, from)) {
    show(stream, piece->bytes.substr(0, end - from), pending);
    from = piece->next;
  }
}

Result<bool> Follower::show_some(const JobRecord& job, LogStream stream) {
  const LogPaths paths = log_paths(job);
  const bool is_output = stream == LogStream::Output;
  Position& position = positions_[{is_output ? paths.output : paths.error, job.restarts}];
  if (position.begin > 0 && !position.writers.contains(job.id)) show_skipped(job, stream, position);
  auto piece = backend_.read_log(job, stream, position.offset);
  if (!piece && is_link_failure(piece.error())) return Failure{piece.error()};
  if (!piece && !trouble_) trouble_ = piece.error();
  if (!piece || piece->bytes.empty()) return false;
  if (!position.offset && piece->was_written_since && !job.array) {
    remark("warning: the log has been written to since job {} ended, so this may be another job's", job.id);
  }
  if (!position.offset) {
    position.begin = piece->next - std::ssize(piece->bytes);
    position.writers.insert(job.id);
  }
  position.offset = piece->next;
  show(stream, std::move(piece->bytes), position.pending);
  return true;
}

// A finished run is shown to its end. Of a running one comes a piece, so that the others and Ctrl-C get their
// turn.
Result<bool> Follower::show_logs() {
  bool showed_any = false;
  for (const JobRecord& job : records_) {
    const bool is_over = is_finished(job.state);
    if (!job.started || (is_over && shown_runs_.contains({job.id, job.restarts}))) continue;
    for (const LogStream stream : {LogStream::Output, LogStream::Error}) {
      while (TRY(show_some(job, stream))) {
        showed_any = true;
        if (!is_over) break;
      }
    }
    if (is_over) shown_runs_.emplace(job.id, job.restarts);
  }
  return showed_any;
}

Result<> Follower::catch_up() {
  TRY(refresh());
  while (TRY(show_logs())) {
  }
  return {};
}

Result<bool> Follower::follow(int interrupt) {
  auto has_ended = keep_up(interrupt);
  if (!has_ended && has_ended.error().exit_code == kExitInterrupted) return false;
  return has_ended;
}

Result<bool> Follower::keep_up(int interrupt) {
  Millis pause = kShortestPause;
  Steady::time_point refresh_at;
  for (bool has_changed = true;;) {
    const auto now = Steady::now();
    if (has_changed || now >= refresh_at || std::ranges::any_of(records_, is_starting)) {
      // What a run wrote just before it was requeued is found only through its old record.
      TRY(show_logs());
      TRY(refresh());
      // A large array takes a while to fetch.
      refresh_at = now + std::max<Steady::duration>(records_.front().array ? kLongestPause : kRefreshInterval,
                                                    10 * (Steady::now() - now));
    }
    const bool showed_any = TRY(show_logs());
    if (std::ranges::all_of(records_, is_finished, &JobRecord::state)) return true;
    pause = showed_any || has_changed ? kShortestPause : std::min(2 * pause, kLongestPause);
    has_changed =
        TRY(backend_.await_change(selector_.id, Steady::now() + (showed_any ? 0ms : pause), interrupt));
    if (interrupt >= 0 && wait_until_readable(interrupt, Steady::now())) return false;
  }
}

}  // namespace stoker
