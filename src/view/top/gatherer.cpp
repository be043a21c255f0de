#include "view/top/gatherer.h"

#include <set>

#include "base/identity.h"
#include "explain/examine.h"
#include "model/withheld_gpu.h"

namespace stoker::top {
namespace {

constexpr int kMostWaiting = 200;
constexpr int kMostFinishedKept = 1000;  // for the filter
constexpr int kMostFinishedListed = 50;
constexpr std::int64_t kMostLogBytes = 4 << 20;
// So each kind of asking takes at most half a percent of the time.
constexpr int kRestForEachAsking = 200;
// Accounting learns of an end some time after it.
constexpr Minutes kAccountingDelay{2};
// A cluster's controller has many to answer.
constexpr Seconds kShortestAtSite{5};

bool is_same_run(const JobRecord& a, const JobRecord& b) {
  return std::tie(a.id, a.restarts, a.started) == std::tie(b.id, b.restarts, b.started);
}

}  // namespace

void Gatherer::Pace::rest_after(Steady::time_point began) {
  const Steady::time_point now = Steady::now();
  due = now + std::clamp<Steady::duration>(kRestForEachAsking * (now - began), shortest, longest);
}

Gatherer::Gatherer(Sources sources, std::vector<JobRecord> named, SharedPicture& picture)
    : sources_(std::move(sources)), picture_(picture), named_(std::move(named)) {
  if (backend().judge() == Judge::Site) history_.shortest = kShortestAtSite;
}

Result<> Gatherer::fetch_queue(const Interest& interest) {
  const auto owner = interest.everybody ? std::nullopt : std::optional{backend().own_uid()};
  // Later answers have what the engine saw after the one before, but a snapshot has no later answer.
  const bool is_first = overview_.nodes.empty();
  Overview fresh = TRY(backend().overview({kMostWaiting, interest.filter, owner, is_first}));
  const bool has_one_ended = std::ranges::any_of(overview_.running, [&](const JobRecord& job) {
    return job.uid == backend().own_uid() && !contains(fresh.running, job.id, &JobRecord::id);
  });
  if (has_one_ended) history_.due = {};
  overview_ = std::move(fresh);
  listed_ = interest;
  return {};
}

Result<> Gatherer::fetch_history() {
  const Steady::time_point began = Steady::now();
  ListFinished page{.most = kMostFinishedKept};
  if (!finished_.empty()) {
    page.since = *finished_.front().ended - (finished_.front().site ? kAccountingDelay : 0min);
  }
  const auto fetched = backend().finished(page);
  history_.rest_after(began);
  std::vector<JobRecord> fresh = TRY(fetched);
  for (JobRecord& job : finished_) {
    if (std::ssize(fresh) < kMostFinishedKept && job.ended < page.since) fresh.push_back(std::move(job));
  }
  finished_ = std::move(fresh);
  return {};
}

std::vector<Row> Gatherer::make_rows(const Interest& interest) {
  std::vector<Row> rows;
  std::set<JobId> listed;
  const auto add = [&](const JobRecord& job) {
    const bool is_wanted =
        interest.everybody || job.uid == backend().own_uid() || contains(named_, job.id, &JobRecord::id);
    if (!is_wanted || !job_matches(job, interest.filter) || !listed.insert(job.id).second) return false;
    rows.push_back({job, user_name(job.uid)});
    return true;
  };
  for (const JobRecord& job : overview_.running) add(job);
  std::ranges::sort(rows, std::greater{}, [](const Row& row) {
    return std::pair{row.job.started, row.job.id};
  });
  for (const JobRecord& job : overview_.waiting) add(job);
  int room = kMostFinishedListed;
  for (const JobRecord& job : finished_) room -= room > 0 && add(job) ? 1 : 0;

  // The chosen job does not vanish from under the user, as it would between the queue and the history.
  const auto keep = [&](JobRecord& job) {
    if (listed.contains(job.id) || !job_matches(job, interest.filter)) return;
    if (!is_finished(job.state)) {
      const auto now = backend().find(job.id).value_or(std::vector{job});
      const auto same = std::ranges::find(now, job.id, &JobRecord::id);
      if (same == now.end()) return;
      job = *same;
    }
    add(job);
  };
  if (auto chosen = chosen_; chosen && chosen->id == interest.job) keep(*chosen);
  std::ranges::for_each(named_, keep);
  return rows;
}

Result<> Gatherer::update_list(const Interest& interest) {
  const bool is_other_list =
      std::tie(interest.filter, interest.everybody) != std::tie(listed_.filter, listed_.everybody);
  if (!is_other_list && !queue_.is_due()) return history_outcome_;
  Steady::time_point began = Steady::now();
  TRY(fetch_queue(interest));
  if (const Steady::time_point paused = Steady::now(); history_.is_due()) {
    history_outcome_ = fetch_history();
    began += Steady::now() - paused;
  }
  std::vector<Row> rows = make_rows(interest);
  queue_.rest_after(began);
  picture_.with([&](Picture& picture) {
    picture.cluster = overview_.cluster;
    picture.gpus = picture.used_gpus = 0;
    picture.withheld.clear();
    for (const NodeView& node : overview_.nodes) {
      for (const WithheldGpu& gpu : node.withheld)
        picture.withheld.push_back(fmt::format("{}: {}", node.name, describe_withheld(gpu)));
      for (const GpuStock& stock : node.gpus) {
        picture.gpus += stock.count;
        picture.used_gpus += stock.used;
      }
    }
    picture.running =
        std::ranges::count_if(rows, [](const Row& row) { return holds_resources(row.job.state); });
    picture.waiting = overview_.waiting_count;
    picture.rows.swap(rows);
  });
  return history_outcome_;
}

void Gatherer::update_log(LogStream stream) {
  if (!chosen_ || !chosen_->started) return;
  // A log that grows faster than it is read must not hold up the rest.
  for (std::int64_t taken = 0; taken <= kMostLogBytes;) {
    const auto piece = backend().read_log(*chosen_, stream, log_offset_);
    const bool is_far_behind = piece && piece->size - piece->next > kMostLogBytes;
    picture_.with([&](Picture& picture) {
      CloseUp& close_up = picture.close_up;
      close_up.is_log_read = true;
      close_up.log_trouble = piece ? "" : piece.error().message;
      if (!piece) return;
      if (piece->next - std::ssize(piece->bytes) < log_offset_) close_up.log = {};
      is_far_behind ? close_up.log.skip() : close_up.log.feed(piece->bytes);
    });
    // Before the job has started there is no log, and no offset in it.
    if (!piece || (piece->bytes.empty() && !piece->written)) return;
    log_offset_ = is_far_behind ? piece->size - kMostLogBytes : piece->next;
    if (*log_offset_ >= piece->size) return;
    taken += is_far_behind ? 1 : std::max<std::int64_t>(std::ssize(piece->bytes), 1);
  }
}

void Gatherer::update_close_up(const Interest& interest) {
  const std::optional<JobRecord> before = std::exchange(chosen_, picture_.with([&](const Picture& picture) {
    const Row* row = picture.chosen(interest.job);
    return row != nullptr ? std::optional{row->job} : std::nullopt;
  }));
  if (!chosen_) return;
  const bool is_other_run = !before || !is_same_run(*before, *chosen_);
  const bool has_changed =
      is_other_run || std::tie(before->state, before->reason) != std::tie(chosen_->state, chosen_->reason);
  if (has_changed) diagnosis_.due = {};
  picture_.with([&](Picture& picture) {
    CloseUp& close_up = picture.close_up;
    if (is_other_run) close_up = {.job = chosen_->id};
    if (has_changed) close_up.diagnosis.reset();
    if (std::exchange(close_up.stream, interest.stream) != interest.stream || is_other_run) {
      close_up.log = {};
      close_up.is_log_read = false;
      log_offset_.reset();
    }
  });
  if (!chosen_->started) return;
  live_.follow(backend(), *chosen_);
  picture_.with([report = live_.report(sources_.grid), gpus = live_.gpus(),
                 nodes = live_.nodes()](Picture& picture) mutable {
    picture.close_up.report = std::move(report);
    picture.close_up.gpus = std::move(gpus);
    picture.close_up.nodes = std::move(nodes);
  });
}

bool Gatherer::update_diagnosis() {
  if (!chosen_ || !diagnosis_.is_due()) return false;
  const Steady::time_point began = Steady::now();
  const auto report_of = [&](const JobRecord& job) {
    return job.id == chosen_->id && job.started
               ? live_.report(sources_.grid)
               : report_on(backend(), job, sources_.grid, Detail::Sparklines);
  };
  explain::Diagnosis diagnosis = explain::examine_jobs(
      {.backend = backend(), .report_of = report_of, .cluster = sources_.cluster}, {&*chosen_, 1});
  diagnosis_.rest_after(began);
  // Logs on a shared file system, and accounting, can trail a job's end.
  if (chosen_->ended && wall_clock() - *chosen_->ended > kAccountingDelay)
    diagnosis_.due = Steady::time_point::max();
  picture_.with([&](Picture& picture) { picture.close_up.diagnosis = std::move(diagnosis); });
  return true;
}

}  // namespace stoker::top
