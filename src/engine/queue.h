// The life cycle of jobs. Pure: events and the time go in, and what must be stored, launched or told
// comes out as Effects. Every change of state is in queue.cpp:
//
//   Pending ──start──► Running ◄──► Suspended
//     │  ▲                │ cancel, requeue, preemption
//     │  └──requeue── Completing
//     ▼                   ▼ the keeper's outcome (also from Running)
//   Cancelled, Deadline;  Completed, Failed, Timeout, Cancelled, NodeFail, Preempted
#pragma once

#include <deque>
#include <variant>

#include "engine/dependencies.h"
#include "engine/stage.h"
#include "model/prospects.h"
#include "sched/admission.h"
#include "sched/waiting_lines.h"
#include "wire/keeper_messages.h"

namespace stoker {

struct Mail {
  JobRecord job;
  MailEvent event = kMailEnd;
  bool for_whole_array = false;
  // Of the tasks of an array that has ended.
  int lowest_exit_code = 0;
  int highest_exit_code = 0;
  bool is_mixed = false;
};

// Store first, then act on the rest.
struct Effects {
  std::set<JobId> changed;
  std::vector<JobRecord> earlier_runs;
  std::vector<JobId> launches;
  std::set<JobId> new_orders;
  std::vector<std::pair<JobId, std::variant<SendSignal, LimitStep>>> errands;  // for keepers, once
  std::vector<Mail> mails;
  bool reservations_changed = false;
  bool has_new_book = false;

  bool empty() const {
    return changed.empty() && errands.empty() && mails.empty() && !reservations_changed && !has_new_book;
  }
};

struct NewJob {
  JobRequest request;
  uid_t uid = 0;
  gid_t gid = 0;
  Belongings belongings;
  std::int64_t token = 0;
  IfHopeless if_hopeless = IfHopeless::Queue;
  bool test_only = false;
  std::optional<Cluster> rehearse_on;
  JobId rehearsal = 0;
};

// What the job's keeper should be doing.
Orders orders_for(const JobRecord& job);

// Whether a job may have the GPUs that the scheduler chose. With Others, some of them have just been
// withheld.
enum class GpuClearance { Granted, Others, NotYet };

class Queue {
 public:
  Queue(Cluster cluster, JobId first_id, History history);

  // Takes back a job from the ledger. `rehearse_on` is its cluster, if it belongs to a rehearsal.
  void restore(Job stored, const std::optional<Cluster>& rehearse_on, Time now);

  // queue_requests.cpp: what users ask for.
  Result<Submitted> submit(NewJob job, Time now);
  Result<> control(const JobSelector& selector, const ControlJobs& request, uid_t caller, Time now);
  Result<> update(const UpdateJob& request, Time now);

  // queue_reservations.cpp. The first gives its name.
  Result<std::string> set_reservation(SetReservation request, Time now);
  Result<> delete_reservation(const std::string& name, Time now);

  // Puts another cluster under the engine's own jobs. Reservations and drains stay.
  void reconfigure(Cluster cluster, Time now);

  // What keepers report.
  void step_changed(JobId id, StepRecord step);
  void run_ended(JobId id, Outcome outcome, Time now);

  // Acts on the alarms that are due, and starts what can start. Call it after any event.
  void advance(Time now);
  // It has stopped early, and is to be called again once others have had their turn.
  bool is_behind() const { return is_behind_; }
  bool has_effects() const { return !effects_.empty(); }
  std::function<GpuClearance(Allocation&)> clear_gpus = [](Allocation&) { return GpuClearance::Granted; };
  std::optional<Time> next_alarm() const;
  Effects take_effects() { return std::exchange(effects_, {}); }

  // Once the effects have been carried out. Returns how many jobs have been packed away.
  std::size_t rest() { return table_.rest(); }

  const JobTable& jobs() const { return table_; }
  JobId next_id() const { return next_id_; }
  Stage* stage(JobId rehearsal);
  // queue_listing.cpp
  std::vector<JobRecord> list(const ListQueue& query, Time now);
  JobList list_packed(const ListQueue& query, Time now);
  Overview overview(const OverviewQuery& query, Time now);
  Phase phase(JobId id) const;
  // Whether the job or array is in the queue, or another still waits on it.
  bool has_use_for(JobId id) const;
  // Who may act on anybody's job, and on the cluster.
  bool is_administrator(uid_t user) const;
  // queue_prospects.cpp. Empty unless the job waits.
  Prospects prospects(JobId id, Time now);

  // queue_accounts.cpp
  // After every job has been restored, and before anything else.
  void restore_accounts(AccountBook book, std::span<const Spending> spendings, Time now);
  Result<AccountsStored> change_accounts(StoreAccounts order, uid_t caller, Time now);
  AccountStatus describe_accounts(Time now);
  Accounts& accounts() { return accounts_; }

 private:
  using Awaited = std::pair<JobId, int>;  // a job, or one task of an array
  static constexpr int kWholeJob = -1;
  // Slurm waits two minutes, for its credentials to expire. We only keep a job that requeues itself from
  // spinning.
  static constexpr Seconds kRequeueDelay{2};

  // queue_review.cpp
  void review(Job& job, Time now);
  bool is_kept_back(Job& job, Time now);

  // queue.cpp: the changes of state.
  void start(Job& waiting, Start start, Time now);
  void stop(Job& job, std::optional<uid_t> cancelled_by, Time now);
  void wind_up(Job& job, Time now);
  void set_suspended(Job& job, bool suspended, Time now);
  void finish(Job& job, JobState state, Reason reason, Time now);
  void put_back(Job& job, Time now);
  void take_up(Job& job, Time now);
  void book(const Job& job, Time now);
  void forget_old_jobs(Time now);

  // queue_notices.cpp: who hears of them.
  void note_dependencies(const Job& job);
  void wake_others(const JobRecord& changed);
  void split_counterparts(Job& dependent, const JobRecord& finished);
  void split_ended_counterparts(Job& dependent);
  void mail(const JobRecord& job, MailEvent event);
  void mail_time_used(const JobRecord& job, Time since, Time now);

  // queue_preemption.cpp
  void make_room(Job& waiting, const Start& start, Time now);
  void end_grace(Job& job, Time now);
  // What preemption makes of a run that would otherwise end in `state`.
  std::optional<JobState> fate_of_victim(const Job& job, JobState state);

  // queue_reservations.cpp
  void replace_reservations(std::vector<Reservation> reservations, Time now);
  void end_reservations(Time now);
  void hold_for_lost_reservation(Job& job);
  std::optional<Time> next_turn_of_reservations(Time now) const;

  // queue_requests.cpp
  Result<> check_limits(const JobRequest& request, const Stage& stage, Time now) const;
  Result<std::vector<Job*>> select(const JobSelector& selector);
  Result<> act_on(Job& job, const ControlJobs& request, std::optional<int> step, uid_t caller, Time now);
  Result<> change(Job& job, const Strings& settings, Time now);

  // queue_accounts.cpp
  // Call it at once when the book changes, or the engine's own stage is replaced.
  void apply_accounts(Time now);
  Result<Admission> admit_for(uid_t user, const Stage& stage, const JobRequest& request);
  void follow_owner(Job& job);
  // Null where jobs go straight to the scheduler.
  WaitingLines* lines_of(const JobRecord& job);
  void enqueue(const JobRecord& job, Stage& stage, const std::vector<Want>& wants, Time now);
  void withdraw(const JobRecord& job, Stage& stage);
  std::vector<const JobRecord*> promised_jobs(JobId except) const;
  std::optional<Start> next_start(Stage& stage, Time now);
  static void note_limit(JobRecord& job, const Result<Admission>& admission);

  // queue_listing.cpp
  using Explainers = std::map<JobId, Scheduler::Explainer>;  // by stage
  // Without ids, only those that are awake.
  std::vector<JobRecord> copy_jobs(const ListQueue& query) const;
  void explain_wait(JobRecord& job, Explainers& explainers, Time now);
  void explain_waits(std::vector<JobRecord>& records, Time now);

  JobRecord try_out(JobRecord job, const Admission& admission, Stage& stage, Time now);
  Result<> change_step(Job& job, int id, const Strings& settings);

  Stage& stage_of(const Job& job) { return *stages_.at(job.record.rehearsal); }
  Job& carve(Job& job, IndexSet tasks);
  void touch(const Job& job) {
    effects_.changed.insert(job.record.id);
    accounts_.count(job.record);
  }
  void set_alarm(Time when, const Job& job) { alarms_.emplace(when, job.record.id); }

  History history_;
  JobId next_id_;
  JobTable table_;
  std::map<JobId, std::unique_ptr<Stage>> stages_;
  Accounts accounts_;
  std::optional<WaitingLines> lines_;        // of the own stage, while the accounts are active
  std::set<std::pair<Time, JobId>> alarms_;  // one that is no longer needed does no harm
  std::set<JobId> to_review_;
  std::map<Awaited, std::set<JobId>> dependents_;  // singletons under job 0
  std::deque<std::pair<Time, JobId>> finished_;
  std::optional<Time> reservations_due_;
  Time last_advance_;
  Effects effects_;
  bool is_behind_ = false;
};

// Those of a job's submitter.
std::vector<gid_t> groups_of(gid_t primary, const Belongings& belongings);
// Whether the reservation that the job names admits its owner and its account.
Result<> check_reservation(const Cluster& cluster, const JobRecord& job);

void take_wait(JobRecord& job, const Wait& wait);

// Fills in what follows from the request on that cluster.
void apply_admission(JobRecord& job, const Admission& admission);

}  // namespace stoker
