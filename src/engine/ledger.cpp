#include "engine/ledger.h"

#include "slurm/account_tree.h"
#include "wire/codec.h"

namespace stoker {
namespace {

using Row = Database::Row;

// Entry N takes a ledger from version N to N + 1. A released entry never changes.
// `record` and `status` are in the encoding of wire/codec.h; the other columns are there to be searched.
constexpr std::array kMigrations{
    R"(CREATE TABLE jobs (
         id INTEGER PRIMARY KEY, array_id INTEGER, uid INTEGER NOT NULL, submitted INTEGER NOT NULL, ended INTEGER,
         token INTEGER NOT NULL, script INTEGER, environment INTEGER, inheritance INTEGER, cluster INTEGER,
         record BLOB NOT NULL);
       CREATE INDEX jobs_by_array ON jobs (array_id) WHERE array_id IS NOT NULL;
       CREATE INDEX jobs_by_end ON jobs (ended);
       CREATE TABLE earlier_runs (
         id INTEGER NOT NULL, run INTEGER NOT NULL, array_id INTEGER, submitted INTEGER NOT NULL,
         ended INTEGER NOT NULL, record BLOB NOT NULL, PRIMARY KEY (id, run));
       CREATE TABLE drained_nodes (name BLOB PRIMARY KEY, status BLOB NOT NULL);
       CREATE TABLE engine (boot BLOB NOT NULL, id_ceiling INTEGER NOT NULL);
       INSERT INTO engine VALUES (x'', 1);)",
    "CREATE TABLE reservations (name BLOB PRIMARY KEY, record BLOB NOT NULL);",
    R"(CREATE TABLE accounts (book BLOB NOT NULL);
       CREATE TABLE usage (key BLOB PRIMARY KEY, spending BLOB NOT NULL);)",
};

constexpr JobId kIdBlock = 1000;
constexpr std::size_t kRowsBetweenCheckpoints = 2000;
// A repeated submission comes within moments, so its job is among the newest.
constexpr std::int64_t kTokenSearchDepth = 100'000;

std::int64_t stamp(Time time) { return time.time_since_epoch().count(); }

Database::Value array_column(const JobRecord& job) {
  return job.array ? Database::Value{std::int64_t{job.array->array_id}} : Database::Value{};
}

}  // namespace

Result<Ledger> Ledger::open(const std::string& path, const std::string& boot, Durability durability) {
  Ledger ledger{TRY(Database::open(path)), boot, durability};
  // Exclusive locking needs no shared memory, which NFS cannot give.
  TRY(
      ledger.database_.script(fmt::format("PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = {};"
                                          "PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0;",
                                          durability == Durability::Lasting ? "NORMAL" : "OFF")));
  TRY(ledger.migrate());
  TRY(ledger.read_counters());
  return ledger;
}

Result<> Ledger::migrate() {
  std::int64_t version = 0;
  TRY(database_.run("PRAGMA user_version", {}, [&](const Row& row) { version = row.number(0); }));
  if (version < 0 || version > std::ssize(kMigrations)) {
    return fail("{} was written by a newer stoker (format {}; this one reads up to {})", database_.path(),
                version, kMigrations.size())
        .advise("Use that stoker, or set STOKER_HOME to another folder.");
  }
  for (; version < std::ssize(kMigrations); ++version) {
    TRY(database_.script(
        fmt::format("BEGIN; {} PRAGMA user_version = {}; COMMIT;", kMigrations.at(version), version + 1)));
  }
  return {};
}

Result<> Ledger::read_counters() {
  bool is_found = false;
  TRY(database_.run(
      "SELECT boot, id_ceiling, (SELECT max(id) FROM jobs) FROM engine", {}, [&](const Row& row) {
        is_found = true;
        has_rebooted_ = row.bytes(0) != boot_;
        id_ceiling_ = static_cast<JobId>(row.number(1));
        // Without a reboot no commit was lost, so the ids above the last job are known to be unused.
        first_free_id_ = std::max(static_cast<JobId>(row.number(2)) + 1, has_rebooted_ ? id_ceiling_ : 1);
      }));
  if (!is_found) return damaged();
  return {};
}

Result<> Ledger::recovered() {
  if (!has_rebooted_) return {};
  has_rebooted_ = false;
  return database_.run("UPDATE engine SET boot = ?", {boot_});
}

Result<> Ledger::reserve_ids(JobId ceiling) {
  const bool syncs = durability_ == Durability::Lasting;
  if (syncs) TRY(database_.script("PRAGMA synchronous = FULL"));
  TRY(database_.run("UPDATE engine SET id_ceiling = ?", {std::int64_t{ceiling}}));
  if (syncs) TRY(database_.script("PRAGMA synchronous = NORMAL"));
  id_ceiling_ = ceiling;
  return {};
}

Result<> Ledger::commit(std::span<const Job* const> jobs, std::span<const JobRecord> earlier_runs,
                        JobId next_id, const AccountChanges& accounts) {
  if (next_id > id_ceiling_) TRY(reserve_ids(next_id + kIdBlock));
  TRY(database_.run("BEGIN"));
  for (const Job* job : jobs) {
    const JobRecord& record = job->record;
    const bool finished = is_finished(record.state);
    const auto blob = [&](Belonging which) {
      return finished || !job->belongings.at(which) ? Database::Value{} : job->belongings.at(which)->id;
    };
    TRY(database_.run(
        "INSERT OR REPLACE INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        {std::int64_t{record.id}, array_column(record), std::int64_t{record.uid}, stamp(record.submitted),
         finished ? stamp(*record.ended) : Database::Value{}, job->token, blob(kScript), blob(kEnvironment),
         blob(kInheritance), blob(kRehearsalCluster), encoded(record)}));
  }
  for (const JobRecord& run : earlier_runs) {
    TRY(database_.run("INSERT OR REPLACE INTO earlier_runs VALUES (?, ?, ?, ?, ?, ?)",
                      {std::int64_t{run.id}, std::int64_t{run.restarts}, array_column(run),
                       stamp(run.submitted), stamp(*run.ended), encoded(run)}));
  }
  if (accounts.book != nullptr) {
    TRY(database_.script("DELETE FROM accounts; DELETE FROM usage;"));
    TRY(database_.run("INSERT INTO accounts VALUES (?)", {encoded(*accounts.book)}));
  }
  for (const Spending& spending : accounts.spendings)
    TRY(database_.run("INSERT OR REPLACE INTO usage VALUES (?, ?)", {spending.key, encoded(spending)}));
  untidy_rows_ += jobs.size() + (accounts.book != nullptr ? 1 : 0);
  return database_.run("COMMIT");
}

Result<StoredAccounts> Ledger::accounts() {
  std::optional<AccountBook> book = new_book();
  TRY(database_.run("SELECT book FROM accounts", {},
                    [&](const Row& row) { book = decode<AccountBook>(row.bytes(0)); }));
  std::vector<Spending> spendings;
  bool intact = book && check_book(*book);
  TRY(database_.run("SELECT spending FROM usage", {}, [&](const Row& row) {
    auto spending = decode<Spending>(row.bytes(0));
    intact = intact && spending;
    if (spending) spendings.push_back(*std::move(spending));
  }));
  if (!intact) return damaged();
  return StoredAccounts{*std::move(book), std::move(spendings)};
}

Result<> Ledger::tidy() {
  if (untidy_rows_ < kRowsBetweenCheckpoints) return {};
  untidy_rows_ = 0;
  return database_.run("PRAGMA wal_checkpoint(RESTART)");
}

Result<> Ledger::close(JobId next_id) { return reserve_ids(next_id); }

Failure Ledger::damaged() const { return database_.damaged("it holds a record that cannot be read"); }

Result<> Ledger::select(const char* sql, std::initializer_list<Database::Value> values,
                        std::vector<JobRecord>& into) {
  bool intact = true;
  TRY(database_.run(sql, values, [&](const Row& row) {
    auto record = decode<JobRecord>(row.bytes(0));
    intact = intact && record;
    if (record) into.push_back(*std::move(record));
  }));
  if (!intact) return damaged();
  return {};
}

Result<std::vector<StoredJob>> Ledger::current_jobs(Time since) {
  std::vector<StoredJob> jobs;
  bool intact = true;
  const auto read_job = [&](const Row& row) {
    auto record = decode<JobRecord>(row.bytes(0));
    intact = intact && record;
    if (record)
      jobs.push_back(
          {*std::move(record), {row.number(2), row.number(3), row.number(4), row.number(5)}, row.number(1)});
  };
  TRY(
      database_.run("SELECT record, token, script, environment, inheritance, cluster FROM jobs WHERE ended "
                    "IS NULL OR ended >= ?",
                    {stamp(since)}, read_job));
  if (!intact) return damaged();
  std::ranges::sort(jobs, {}, [](const StoredJob& job) { return job.record.id; });
  return jobs;
}

Result<std::vector<JobRecord>> Ledger::finished_jobs(const ListHistory& query) {
  const std::int64_t since = stamp(query.since.value_or(Time::min()));
  const std::int64_t until = stamp(query.until.value_or(Time::max()));
  std::vector<JobRecord> jobs;
  for (const std::int64_t id : query.ids) {
    TRY(select(
        "SELECT record FROM jobs WHERE (id = ?1 OR array_id = ?1) AND +ended >= ?2 AND submitted <= ?3",
        {id, since, until}, jobs));
    if (!query.with_earlier_runs) continue;
    TRY(
        select("SELECT record FROM earlier_runs WHERE (id = ?1 OR array_id = ?1) AND ended >= ?2 AND "
               "submitted <= ?3",
               {id, since, until}, jobs));
  }
  if (!query.ids.empty()) return jobs;
  TRY(select("SELECT record FROM jobs WHERE ended >= ? AND submitted <= ? ORDER BY ended DESC LIMIT ?",
             {since, until, std::int64_t{query.newest.value_or(-1)}}, jobs));
  if (query.with_earlier_runs)
    TRY(select("SELECT record FROM earlier_runs WHERE ended >= ? AND submitted <= ?", {since, until}, jobs));
  return jobs;
}

Result<std::vector<JobRecord>> Ledger::page_of_finished(const ListFinished& page) {
  std::vector<JobRecord> jobs;
  if (page.most <= 0) return jobs;
  TRY(
      select("SELECT record FROM jobs WHERE ended < ?2 AND ended >= max(?1, ifnull((SELECT ended FROM jobs "
             "WHERE ended < ?2 ORDER BY ended DESC LIMIT 1 OFFSET ?3), ?1)) ORDER BY ended DESC",
             {stamp(page.since.value_or(Time::min())), stamp(page.before.value_or(Time::max())),
              std::int64_t{page.most - 1}},
             jobs));
  if (!page.with_earlier_runs) return jobs;
  const Time since = std::ssize(jobs) >= page.most ? *jobs.back().ended : page.since.value_or(Time::min());
  TRY(select("SELECT record FROM earlier_runs WHERE ended >= ? AND ended < ?",
             {stamp(since), stamp(page.before.value_or(Time::max()))}, jobs));
  std::ranges::stable_sort(jobs, std::greater{}, &JobRecord::ended);
  return jobs;
}

Result<std::optional<JobId>> Ledger::find_token(std::int64_t token) {
  std::optional<JobId> found;
  TRY(database_.run(
      "SELECT id FROM jobs WHERE id > (SELECT max(id) FROM jobs) - ? AND token = ? ORDER BY id LIMIT 1",
      {kTokenSearchDepth, token}, [&](const Row& row) { found = row.number(0); }));
  return found;
}

Result<> Ledger::set_drained(const std::string& node, const NodeStatus& status) {
  if (status.drain_reason.empty()) return database_.run("DELETE FROM drained_nodes WHERE name = ?", {node});
  return database_.run("INSERT OR REPLACE INTO drained_nodes VALUES (?, ?)", {node, encoded(status)});
}

Result<std::map<std::string, NodeStatus>> Ledger::drained_nodes() {
  std::map<std::string, NodeStatus> nodes;
  TRY(database_.run("SELECT name, status FROM drained_nodes", {}, [&](const Row& row) {
    if (auto status = decode<NodeStatus>(row.bytes(1))) nodes.emplace(row.bytes(0), *std::move(status));
  }));
  return nodes;
}

}  // namespace stoker
