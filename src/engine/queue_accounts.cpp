// Where the queue meets accounts, limits and priorities. They hold on the engine's own cluster alone.
#include "engine/access.h"
#include "engine/queue.h"

namespace stoker {
namespace {

// What only an administrator may change.
std::string privileges_in(const AccountBook& book) {
  AccountBook privileges{.qos = book.qos};
  for (const AccountUser& user : book.users) {
    if (user.level != AdminLevel::None) privileges.users.push_back({user.name, user.uid, "", user.level});
  }
  return encoded(privileges);
}

bool clears_a_qos(const StoreAccounts& order) {
  return std::ranges::any_of(order.cleared, [&](int id) { return contains(order.book.qos, id, &Qos::id); });
}

}  // namespace

void Queue::apply_accounts(Time now) {
  Stage& own = *stages_.at(0);
  lines_.reset();
  own.apply(accounts_, now);
  if (accounts_.is_active()) lines_.emplace(own.cluster(), own.scheduler(), accounts_);
  table_.wake_all();
  for (const auto& [id, job] : table_.awake()) {
    if (job.record.rehearsal != 0 || is_finished(job.record.state)) continue;
    accounts_.count(job.record);
    if (job.record.state == JobState::Pending) {
      own.scheduler().withdraw(id);
      to_review_.insert(id);
    } else {
      book(job, now);  // its QOS also says how it may be preempted
    }
  }
}

void Queue::restore_accounts(AccountBook book, std::span<const Spending> spendings, Time now) {
  accounts_.set_book(std::move(book));
  apply_accounts(now);
  accounts_.restore(spendings);
}

Result<AccountsStored> Queue::change_accounts(StoreAccounts order, uid_t caller, Time now) {
  const bool is_operator = accounts_.level_of(caller) == AdminLevel::Operator;
  if (!is_administrator(caller) && !is_operator)
    return access_denied().advise("Only an administrator or an operator may change accounts.");
  if (has_site_accounts(stages_.at(0)->cluster())) {
    return fail("this cluster's accounts and QOS come from its site.conf")
        .advise("Change them there, or take them out of it.");
  }
  if (order.book.revision != accounts_.book().revision) return AccountsStored{.is_stale = true};
  TRY(check_book(order.book));
  if (!is_administrator(caller) &&
      (clears_a_qos(order) || privileges_in(order.book) != privileges_in(accounts_.book())))
    return access_denied().advise("Only an administrator may change a QOS or an AdminLevel.");
  TRY(accounts_.check_removals(order.book));

  ++order.book.revision;
  accounts_.set_book(std::move(order.book));
  apply_accounts(now);
  for (const int id : order.cleared) accounts_.clear_usage(id, now);
  effects_.has_new_book = true;
  return AccountsStored{};
}

AccountStatus Queue::describe_accounts(Time now) {
  const Cluster& cluster = stages_.at(0)->cluster();
  AccountStatus status{accounts_.book(), accounts_.standings(now), cluster.priority, cluster.name,
                       accounts_.enforces_limits()};
  if (has_site_accounts(cluster) && !cluster.accounting.qos.empty()) {
    const Qos normal = new_book().qos.front();
    status.book.qos = cluster.accounting.qos;
    if (!contains(status.book.qos, normal.name, &Qos::name))
      status.book.qos.insert(status.book.qos.begin(), normal);
    for (Qos& qos : status.book.qos) qos.id = status.book.next_id++;
  }
  return status;
}

Result<Admission> Queue::admit_for(uid_t user, const Stage& stage, const JobRequest& request) {
  return admit(stage.cluster(), stage.inventory(), request,
               &stage == stages_.at(0).get() ? &accounts_.view_of(user) : nullptr);
}

// A user in no account charges root. Their jobs follow them to their first account, and take its default QOS.
void Queue::follow_owner(Job& job) {
  JobRequest& request = job.record.request;
  if (request.account != kRootAccount || job.record.rehearsal != 0) return;
  const Accounting& view = accounts_.view_of(job.record.uid);
  const auto home = std::ranges::find(view.associations, view.default_account, &Association::account);
  if (!view.enforces_associations || home == view.associations.end() ||
      contains(view.associations, kRootAccount, &Association::account))
    return;
  request.account = home->account;
  if (request.qos == kNormalQos) request.qos.clear();
  touch(job);
}

WaitingLines* Queue::lines_of(const JobRecord& job) {
  return lines_ && job.rehearsal == 0 ? &*lines_ : nullptr;
}

void Queue::enqueue(const JobRecord& job, Stage& stage, const std::vector<Want>& wants, Time now) {
  WaitingLines* lines = lines_of(job);
  if (lines == nullptr)
    return stage.scheduler().enqueue(job.id, priority_of(job), wants, array_place_of(job));
  if (!wants.empty()) lines->add(job, wants, now);
}

void Queue::withdraw(const JobRecord& job, Stage& stage) {
  stage.scheduler().withdraw(job.id);
  if (WaitingLines* lines = lines_of(job)) lines->remove(job.id);
}

std::vector<const JobRecord*> Queue::promised_jobs(JobId except) const {
  std::vector<const JobRecord*> jobs;
  for (const JobId id : stages_.at(0)->scheduler().promised()) {
    const Job* job = table_.find(id);
    if (id != except && job != nullptr && job->record.state == JobState::Pending)
      jobs.push_back(&job->record);
  }
  return jobs;
}

std::optional<Start> Queue::next_start(Stage& stage, Time now) {
  if (!lines_ || &stage != stages_.at(0).get()) return stage.scheduler().next(now);
  Scheduler& scheduler = stage.scheduler();
  std::vector<JobId> set_aside;
  std::optional<Start> next;
  while (true) {
    lines_->settle(now);
    next = scheduler.next(now);
    if (!next) break;
    JobRecord& job = table_.find(next->job)->record;
    if (next->victims.empty()) {
      job.priority = lines_->priority(job.id).value_or(job.priority);
      if (lines_->lets_start(job, *next, now)) break;
      continue;
    }
    // Jobs with promised room are in no tally yet. Nobody must give way to a job that they will bar.
    if (accounts_.fits_after(job, promised_jobs(job.id), now)) break;
    scheduler.forget_promise(job.id);
    scheduler.withdraw(job.id);
    set_aside.push_back(job.id);
  }
  for (const JobId id : set_aside) lines_->take_back(id);
  return next;
}

// Gives Slurm's word to a job that its account or QOS bars by itself.
void Queue::note_limit(JobRecord& job, const Result<Admission>& admission) {
  if (admission) {
    job.limit = admission->wants.empty() ? admission->limit : "";
  } else {
    const Error& error = admission.error();
    job.limit = error.message.starts_with("Invalid account") ? "InvalidAccount"
                : error.message.starts_with("Invalid qos")   ? "InvalidQOS"
                : error.message == refusal_for({}).message   ? cut(error.advice, ':').before
                                                             : "";
  }
  if (job.limit.empty()) return;
  job.reason = Reason::AccountingPolicy;
  if (job.explanation.starts_with(job.limit + ": ")) job.explanation.erase(0, job.limit.size() + 2);
}

}  // namespace stoker
