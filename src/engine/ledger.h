// Every job that the engine has accepted, in SQLite.
//
// A commit is a write without a sync: it survives any kill, but a power cut may drop the last
// seconds. Ids are reserved ahead in synced blocks, so that none is ever given out twice.
#pragma once

#include "engine/database.h"
#include "engine/job.h"
#include "wire/engine_messages.h"

namespace stoker {

struct StoredJob {
  JobRecord record;
  std::array<std::int64_t, kBelongingCount> blobs{};  // 0: none
  std::int64_t token = 0;
};

struct StoredAccounts {
  AccountBook book;
  std::vector<Spending> spendings;
};

struct AccountChanges {
  std::vector<Spending> spendings;
  const AccountBook* book = nullptr;  // if it has changed, and then `spendings` are all that there are
};

class Ledger {
 public:
  enum class Durability { Lasting, Disposable };

  // Brings an older ledger up to date. `boot` names the present boot of the machine.
  static Result<Ledger> open(const std::string& path, const std::string& boot, Durability durability);

  // Whether the machine has been restarted since `recovered` was last called.
  bool has_rebooted() const { return has_rebooted_; }
  Result<> recovered();
  JobId first_free_id() const { return first_free_id_; }
  void skip_ids_below(JobId id) { first_free_id_ = std::max(first_free_id_, id); }

  // All or nothing. No id from `next_id` on has been given out.
  Result<> commit(std::span<const Job* const> jobs, std::span<const JobRecord> earlier_runs, JobId next_id,
                  const AccountChanges& accounts = {});
  // Empties the write-ahead log when it has grown. It syncs, so call it when nobody is waiting.
  Result<> tidy();
  // Gives back the ids that were reserved and not used.
  Result<> close(JobId next_id);

  // One pass over the jobs that ended before a time.
  struct Purge {
    Time before;
    std::int64_t last_end = INT64_MIN;
    std::int64_t last_id = 0;
    std::map<JobId, bool> needed_arrays;
  };
  // Deletes the next few of them, and says whether there are more. Usage is stored apart, and stays.
  Result<bool> purge_some(Purge& purge, const std::function<bool(JobId)>& is_in_use);

  // The unfinished jobs, and those that ended since then.
  Result<std::vector<StoredJob>> current_jobs(Time since);
  Result<std::vector<JobRecord>> finished_jobs(const ListHistory& query);
  Result<std::vector<JobRecord>> page_of_finished(const ListFinished& page);
  Result<std::optional<JobId>> find_token(std::int64_t token);
  Result<StoredAccounts> accounts();

  // In place of the earlier ones.
  Result<> store_reservations(std::span<const Reservation> reservations);
  Result<std::vector<Reservation>> reservations();

  Result<> set_drained(const std::string& node, const NodeStatus& status);
  Result<std::map<std::string, NodeStatus>> drained_nodes();

 private:
  Ledger(Database database, std::string boot, Durability durability)
      : database_(std::move(database)), boot_(std::move(boot)), durability_(durability) {}

  Result<> migrate();
  Result<> read_counters();
  Result<> reserve_ids(JobId ceiling);
  Result<> select(const char* sql, std::initializer_list<Database::Value> values,
                  std::vector<JobRecord>& into);
  Result<bool> is_array_needed(JobId array, Time before);
  Result<> delete_jobs(std::span<const std::int64_t> ids);
  Failure damaged() const;

  Database database_;
  std::string boot_;
  Durability durability_;
  bool has_rebooted_ = false;
  JobId first_free_id_ = 1;
  JobId id_ceiling_ = 0;
  std::size_t untidy_rows_ = 0;
};

}  // namespace stoker
