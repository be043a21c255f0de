#include "engine/engine.h"

#include <malloc.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/poller.h"
#include "engine/mail.h"

namespace stoker {
namespace {

constexpr Millis kRetryInterval{20};
constexpr Millis kStarterPatience{100};
// A restart or a change of settings wakes every job, and the heap would stay that large.
constexpr std::size_t kJobsWorthATrim = 1000;

}  // namespace

Engine::Engine(Home home, Fd lock, Cluster cluster, Ledger ledger, std::optional<Seconds> idle_limit)
    : home_(std::move(home)),
      lock_(std::move(lock)),
      idle_limit_(idle_limit),
      ledger_(std::move(ledger)),
      queue_(std::move(cluster), ledger_.first_free_id(), [this](JobId id) {
        return ledger_.finished_jobs({.ids = {id}}).value_or(std::vector<JobRecord>{});
      }) {}

Result<> Engine::recover(std::string cgroup) {
  keepers_.use_cgroup(std::move(cgroup));
  const Time now = wall_clock();
  Stage& own = *queue_.stage(0);
  own.set_reservations(TRY(ledger_.reservations()));
  for (const auto& [node, status] : TRY(ledger_.drained_nodes())) std::ignore = own.set_drained(node, status);
  for (StoredJob& stored : TRY(ledger_.current_jobs(now - own.cluster().settings.min_job_age))) {
    Job job{std::move(stored.record), {}, stored.token};
    for (std::size_t which = 0; which < stored.blobs.size(); ++which) {
      if (stored.blobs.at(which) != 0) job.belongings.at(which) = spool_.load(stored.blobs.at(which));
    }
    if (!is_finished(job.record.state)) TRY(spool_.keep(job.record.id, job.belongings));
    const auto& cluster = job.belongings[kRehearsalCluster];
    const auto rehearse_on = cluster && queue_.stage(job.record.rehearsal) == nullptr
                                 ? decode<Cluster>(cluster->bytes)
                                 : std::nullopt;
    if (home_.is_shared) quotas_.note(job);
    queue_.restore(std::move(job), rehearse_on, now);
  }
  StoredAccounts accounts = TRY(ledger_.accounts());
  queue_.restore_accounts(std::move(accounts.book), accounts.spendings, now);
  spool_.sweep();
  TRY(keepers_.recover(ledger_.has_rebooted()));
  // The reboot may be forgotten only when its victims are stored, and before any new job runs.
  const Effects victims = queue_.take_effects();
  TRY(store(victims));
  TRY(ledger_.recovered());
  keepers_.carry_out(victims);
  listener_ = TRY(listen_on(home_.socket()));
  if (home_.is_shared && chmod(home_.socket().c_str(), 0666) != 0)
    return fail_errno("cannot open {} to the users", home_.socket());
  await_clients();
  return {};
}

Result<> Engine::serve() {
  // Should the first commit fail, whoever has started us must be there to hear why.
  if (has_jobs()) wait_until_readable(listener_.get(), Steady::now() + kStarterPatience);
  auto busy_at = Steady::now();
  while (true) {
    if (auto settled = settle(); !settled) {
      unlink(home_.socket().c_str());
      refuse_all(settled.error());
      return settled;
    }
    const bool is_idle = clients_.empty() && !has_jobs();
    if (!is_idle) busy_at = Steady::now();
    if (stopping_ || (idle_limit_ && Steady::now() >= busy_at + *idle_limit_)) break;
    gpus_.rest();
    send_replies();
    if (queue_.rest() >= kJobsWorthATrim) malloc_trim(0);
    purger_.work();
    // A checkpoint that fails loses nothing; the commit that needs the room will say so.
    std::ignore = ledger_.tidy();

    auto deadline = next_deadline();
    if (const auto due = gpus_.due()) deadline = std::min(deadline.value_or(*due), *due);
    if (const auto due = purger_.due()) deadline = std::min(deadline.value_or(*due), *due);
    if (is_idle && idle_limit_)
      deadline = std::min(deadline.value_or(Steady::time_point::max()), busy_at + *idle_limit_);
    const bool had_no_descriptors = !on_caller_;
    reactor_.turn(deadline);
    serve_users();
    // Those who have waited through one pass, and changed nothing, need not wait through the next.
    if (queue_.is_behind() && !queue_.has_effects() && !stopping_) send_replies();
    if (!is_idle) busy_at = Steady::now();
    if (had_no_descriptors) await_clients();
  }
  unlink(home_.socket().c_str());
  keepers_.say_farewell();
  auto closed = ledger_.close(queue_.next_id());
  send_replies();
  return closed;
}

std::optional<Steady::time_point> Engine::next_deadline() const {
  if (has_unserved() || queue_.is_behind()) return Steady::now();
  if (keepers_.has_retries() || !on_caller_) return Steady::now() + kRetryInterval;
  const auto alarm = queue_.next_alarm();
  // Alarms go by the wall clock, which may be stepped, or run on while the machine sleeps.
  if (alarm) return Steady::now() + std::clamp<Millis>(*alarm - wall_clock(), 0ms, 5min);
  return std::nullopt;
}

void Engine::handle_signals() {
  while (const auto caught = signals_.next()) {
    stopping_ = stopping_ || caught->number == SIGTERM || caught->number == SIGINT;
    if (caught->number == SIGHUP) loader_.ask(std::nullopt);
  }
  while (waitpid(-1, nullptr, WNOHANG) > 0) {
  }
}

Result<> Engine::settle() {
  committed_replies_ = 0;
  keepers_.end_strays();
  keepers_.launch_postponed();
  TRY(take_up_configuration());
  // A launch that fails ends its job, which may let another start.
  for (bool advances = !stopping_;; advances = advances && !queue_.is_behind()) {
    const Time now = wall_clock();
    gpus_.take_stock();
    if (advances) queue_.advance(now);
    const Effects effects = queue_.take_effects();
    if (effects.empty()) return {};
    TRY(store(effects));
    committed_replies_ = replies_.size();
    keepers_.carry_out(effects);
    for (const Mail& mail : effects.mails) {
      if (mail.job.rehearsal == 0) send_mail(queue_.stage(0)->cluster().settings.mail_program, mail, now);
    }
  }
}

Result<> Engine::store(const Effects& effects) {
  for (const auto& [node, status] : keepers_.take_drained()) TRY(ledger_.set_drained(node, status));
  TRY(store_jobs(effects));
  // After the jobs: a reservation that has ended is what tells the next engine to stop them.
  if (effects.reservations_changed) TRY(ledger_.store_reservations(queue_.stage(0)->cluster().reservations));
  return {};
}

Result<> Engine::store_jobs(const Effects& effects) {
  if (effects.changed.empty() && !effects.has_new_book) return {};
  std::vector<const Job*> jobs;
  for (const JobId id : effects.changed) {
    const Job* job = jobs.emplace_back(queue_.jobs().find(id));
    if (!is_finished(job->record.state)) TRY(spool_.keep(id, job->belongings));
  }
  AccountChanges accounts{queue_.accounts().take_spendings()};
  if (effects.has_new_book) accounts = {queue_.accounts().all_spendings(), &queue_.accounts().book()};
  TRY(ledger_.commit(jobs, effects.earlier_runs, queue_.next_id(), accounts));
  for (const Job* job : jobs) {
    if (is_finished(job->record.state)) spool_.drop(job->record.id);
  }
  return {};
}

}  // namespace stoker
