#include "engine/ledger.h"

namespace stoker {

// Whether any record of the array is unfinished, too young, or the ledger's last.
Result<bool> Ledger::is_array_needed(JobId array, Time before) {
  bool is_needed = false;
  TRY(
      database_.run("SELECT 1 FROM jobs WHERE array_id = ?1 AND (+ended IS NULL OR +ended >= ?2 OR +id = "
                    "(SELECT max(id) FROM "
                    "jobs)) LIMIT 1",
                    {std::int64_t{array}, std::int64_t{before.time_since_epoch().count()}},
                    [&](const Database::Row&) { is_needed = true; }));
  return is_needed;
}

Result<bool> Ledger::purge_some(Purge& purge, const std::function<bool(JobId)>& is_in_use) {
  constexpr std::int64_t kRowsAtOnce = 200;
  std::vector<std::pair<JobId, JobId>> old;  // with its array, or 0
  // The job with the highest id stays, since the next id is counted from it.
  TRY(database_.run(
      "SELECT id, array_id, ended FROM jobs WHERE (ended, id) > (?, ?) AND ended < ? AND +id < (SELECT "
      "max(id) "
      "FROM jobs) ORDER BY ended, id LIMIT ?",
      {purge.last_end, purge.last_id, std::int64_t{purge.before.time_since_epoch().count()}, kRowsAtOnce},
      [&](const Database::Row& row) {
        old.emplace_back(purge.last_id = row.number(0), row.number(1));
        purge.last_end = row.number(2);
      }));
  std::vector<std::int64_t> doomed;
  for (const auto& [id, array] : old) {
    // A part of an array would give a dependency on it the wrong verdict.
    if (array != 0 && !purge.needed_arrays.contains(array))
      purge.needed_arrays[array] = TRY(is_array_needed(array, purge.before));
    if (array != 0 && (purge.needed_arrays[array] || is_in_use(array))) continue;
    if (!is_in_use(id)) doomed.push_back(id);
  }
  if (const auto deleted = delete_jobs(doomed); !deleted) {
    std::ignore = database_.run("ROLLBACK");
    return Failure{deleted.error()};
  }
  return std::ssize(old) == kRowsAtOnce;
}

Result<> Ledger::delete_jobs(std::span<const std::int64_t> ids) {
  if (ids.empty()) return {};
  TRY(database_.run("BEGIN"));
  for (const std::int64_t id : ids) {
    TRY(database_.run("DELETE FROM jobs WHERE id = ?", {id}));
    TRY(database_.run("DELETE FROM earlier_runs WHERE id = ?", {id}));
  }
  untidy_rows_ += ids.size();
  return database_.run("COMMIT");
}

}  // namespace stoker
