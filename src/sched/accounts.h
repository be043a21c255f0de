// All users' accounts in force: whom a job is charged to, under which limits, and who has had their share.
// Pure. It knows no names but those in the book, since it may not wait for a directory service.
//
// A user whom the book does not know is a guest: a member of the root account with one share.
#pragma once

#include <unordered_map>

#include "model/job_record.h"
#include "sched/cap.h"
#include "slurm/account_tree.h"

namespace stoker {

// The jobs of one association in one QOS, and under one partition's QOS.
struct Payer {
  std::vector<std::pair<const std::string, Tally>*> tallies;  // the user's own first
  std::vector<Cap> caps;
  double qos_factor = 0;
  double usage_factor = 1;
  bool denies = false;  // DenyOnLimit
};

// Whether site.conf gave the cluster its accounts, so that there is no place for a book.
bool has_site_accounts(const Cluster& cluster);

// Whether its priorities are those that a shared engine has with no settings.
bool has_usual_weights(const Cluster& cluster);

class Accounts {
 public:
  Accounts() = default;
  Accounts(const Accounts&) = delete;
  Accounts& operator=(const Accounts&) = delete;

  const AccountBook& book() const { return book_; }
  // It must have passed check_book, and `apply_to` must follow at once.
  void set_book(AccountBook book) { book_ = std::move(book); }
  // Gives the cluster the QOS and the priority settings that are in force, and takes its rules. The cluster
  // must stay where it is until the next call. Usage is kept, but every job must be counted again, and no
  // Payer stays.
  void apply_to(Cluster& cluster, Time now);

  // Otherwise there is nothing to count: the queue is one user's, and first come, first served.
  bool is_active() const { return is_active_; }
  bool enforces_limits() const;
  AdminLevel level_of(uid_t user) const;

  // For `admit`: the limits that can be held against one job alone.
  const Accounting& view_of(uid_t user);
  const Payer& payer_of(uid_t user, const std::string& account, const std::string& qos,
                        const std::string& partition);
  const Payer& payer_of(const JobRecord& job);
  // Brings the payer's tallies up to that time.
  void advance(const Payer& payer, Time now);

  // For a job that is new, or has changed.
  Result<> check_submission(const JobRecord& job, Time now);
  // Whether the limits would still have room for a waiting job once those others, which wait too, had
  // started.
  bool fits_after(const JobRecord& job, std::span<const JobRecord* const> others, Time now);
  // Refuses to take away what unfinished jobs are charged to.
  Result<> check_removals(const AccountBook& next) const;

  // After any change to a job. Each is harmless to repeat.
  void count(const JobRecord& job);
  void hold(const JobRecord& job, Time now);
  void release(JobId job, Time ended, Time now);
  // These grow with every hold or release, and with every release.
  std::uint64_t changes() const { return changes_; }
  std::uint64_t releases() const { return releases_; }

  // Works out everybody's fair share afresh.
  void rank(Time now);
  bool is_ranked() const { return is_ranked_; }
  std::size_t size() const { return tree_.entries().size() + guests_.size(); }
  double fair_share_of(const Payer& payer) const { return fair_shares_.at(&payer.tallies.front()->second); }

  std::vector<Standing> standings(Time now);
  std::vector<Budget> budgets(uid_t user, const JobRequest& request, Time now);

  // What has changed since the last call. Stored with the jobs that changed it, it lets a later engine go on
  // from the same moment.
  std::vector<Spending> take_spendings();
  std::vector<Spending> all_spendings() const;
  // After the running jobs are held again, which are then charged for the time between.
  void restore(std::span<const Spending> spendings);
  void clear_usage(int id, Time now);

 private:
  using Tallies = std::map<std::string, Tally>;
  struct Counted {
    const Payer* payer = nullptr;
    std::int64_t tasks = 0;
  };
  struct Held {
    const Payer* payer = nullptr;
    Charge charge;
  };

  void index_book();
  const Decay& decay_at(Time now);
  const Partition* find_partition(const std::string& name) const;
  int find_entry(uid_t user, const std::string& account, const std::string& partition) const;
  Association terms_alone(int entry) const;
  Payer make_payer(uid_t user, int entry, const Qos* own, const Qos* of_partition);
  std::vector<const Tally*> list_standings(std::vector<Standing>& rows, Time now);
  void note_change(const Payer& payer);

  AccountBook book_ = new_book();
  const Cluster* cluster_ = nullptr;
  bool is_active_ = false;
  bool has_book_ = false;

  AccountBook rooted_;  // the book, with a root account if it has none
  AccountTree tree_{rooted_};
  std::map<uid_t, const AccountUser*> users_;
  std::map<std::string_view, uid_t> uids_;
  std::map<uid_t, std::vector<int>> entries_of_;
  std::map<uid_t, Accounting> views_;
  std::map<std::tuple<uid_t, int, const Qos*, const Qos*>, Payer> payers_;

  Tallies tallies_;
  std::set<uid_t> guests_;
  std::set<const Tallies::value_type*> unsaved_;
  std::unordered_map<JobId, Counted> counted_;
  std::unordered_map<JobId, Held> held_;
  std::uint64_t changes_ = 0;
  std::uint64_t releases_ = 0;
  Decay decay_;
  Time decay_as_of_;

  std::unordered_map<const Tally*, double> fair_shares_;
  bool is_ranked_ = false;
};

}  // namespace stoker
