// Stands before the scheduler, and gives it the jobs that the limits let start, with their present
// priorities.
//
// Jobs of one user that ask for the same make a line. They meet the same limits and keep their order, so only
// the head of each line is ever weighed, and only as much of it as the limits leave room for. A job that a
// limit holds is thus unknown to the scheduler, and has no reservation. The cost of a turn grows with the
// number of lines, and not with their length.
#pragma once

#include "sched/accounts.h"
#include "sched/scheduler.h"

namespace stoker {

// First come, first served, as under Slurm's priority/basic: --nice=N lets the next N jobs pass.
std::int64_t priority_of(const JobRecord& job);
ArrayPlace array_place_of(const JobRecord& job);

class WaitingLines {
 public:
  // All three must outlive it, and it must not outlive the accounts' payers.
  WaitingLines(const Cluster& cluster, Scheduler& scheduler, Accounts& accounts);

  // For a job that waits for nothing but its turn, and that the scheduler does not have.
  void add(const JobRecord& job, const std::vector<Want>& wants, Time now);
  // After the scheduler has been told to withdraw it.
  void remove(JobId job);
  // Also when one of its tasks has started.
  void note_start(const JobRecord& job);
  // After others have put the job before the scheduler, to see what would happen.
  void take_back(JobId job);

  // Call it before asking the scheduler anything.
  void settle(Time now);
  // The last word, since a job may be given more than it asked for. After a no, the scheduler loses the job.
  bool lets_start(const JobRecord& job, const Start& start, Time now);
  // When time alone may have changed something. Never, while nothing waits.
  std::optional<Time> next_alarm() const;

  // Fills in the priority and, where the scheduler does not have the job, its reason.
  void describe(JobRecord& job);
  std::optional<std::int64_t> priority(JobId job) const;
  // The running jobs that take up the limit that holds it. None if their end would not let it start.
  std::vector<JobId> holders_of_limit(JobId job) const;

 private:
  struct Key {
    uid_t uid = 0;
    std::string account;
    std::string qos;
    int nice = 0;
    std::string licenses;
    std::vector<Gres> other_gres;
    std::vector<Want> wants;

    auto operator<=>(const Key&) const = default;
  };
  struct Ticket {
    Time since;  // from which it ages
    std::int64_t place = 0;
    ArrayPlace in_array;
    JobId job = 0;

    auto operator<=>(const Ticket&) const = default;
  };
  // Beside each of the key's wants.
  struct Way {
    const Payer* payer = nullptr;
    Appetite appetite;
    PriorityFactors factors;
    // What it was last to be given and could not have, which holds until a job ends.
    std::optional<Appetite> refused;
    const Cap* barred_by = nullptr;
  };
  struct Line {
    std::vector<Way> ways;
    std::set<Ticket> waiting;
    std::map<JobId, std::int64_t> offered;  // with the priority that the scheduler has
    std::size_t room = 0;
    double fair_share = 0;
    double merit = 0;              // the priority without age
    std::optional<Breach> breach;  // once somebody has asked
  };
  using Lines = std::map<Key, Line>;
  struct Place {
    Lines::iterator line;
    Ticket ticket;
  };

  // A user's oldest job that no limit holds.
  struct Elder {
    Ticket ticket;
    Time since;
    double fair_share = 0;
    std::vector<Want> wants;
    bool saves_share = false;  // the user's other jobs in its partitions wait for it
  };

  void find_elders();
  // The job for which that one's share is being saved, if any.
  std::optional<JobId> saved_for(const Key& key, JobId job) const;
  bool is_overdue(uid_t user, JobId job) const;
  Way make_way(const JobRecord& job, const Want& want);
  bool measure_room(Line& line, Time now);
  void weigh(Line& line) const;
  void offer(const Key& key, Line& line);
  void withdraw_offers(Line& line);
  double age_of(const Ticket& ticket) const;
  std::int64_t priority_in(const Key& key, const Line& line, const Ticket& ticket) const;

  const Cluster& cluster_;
  Scheduler& scheduler_;
  Accounts& accounts_;
  std::int64_t total_cpus_ = 0;
  int highest_job_factor_ = 0;

  Lines lines_;
  std::unordered_map<JobId, Place> places_;
  std::map<const Line*, Lines::iterator> changed_;
  std::map<uid_t, Elder> elders_;
  std::size_t offered_ = 0;
  Time weighed_at_;
  std::uint64_t changes_seen_ = 0;
  std::uint64_t releases_seen_ = 0;
  bool waits_for_time_ = false;
  bool has_stale_elders_ = false;
};

}  // namespace stoker
