#include "engine/database.h"

#include <sqlite3.h>

#include "base/files.h"

namespace stoker {

std::int64_t Database::Row::number(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Database::Row::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

void Database::Close::operator()(sqlite3* handle) const { sqlite3_close(handle); }

void Database::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Failure Database::damaged(std::string_view how) const {
  if (handle_) sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  return fail("{}: {}", path_, how)
      .advise("The file has been left as it is. Restore it, or move {}* away to start with no history.",
              base_name(path_));
}

// SQLite drops a log that it cannot use without a word, and with it the latest jobs.
Result<> Database::check_log() const {
  constexpr std::string_view kMagic = "\x37\x7f\x06";
  const std::string head = read_file(path_ + "-wal", 0).value_or("").substr(0, kMagic.size());
  // Zeros are what a power cut leaves of a log that was never synced.
  if (head.find_first_not_of('\0') == std::string::npos) return {};
  if (!kMagic.starts_with(head)) return damaged("its write-ahead log is damaged");
  if (const auto start = read_file(path_, 0); !exists(path_) || (start && start->empty()))
    return damaged("it is empty or missing, but its write-ahead log is not");
  return {};
}

Failure Database::trouble() const {
  Failure failure = fail("{}: {}", path_, sqlite3_errmsg(handle_.get()));
  switch (sqlite3_errcode(handle_.get())) {
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB: return damaged(sqlite3_errmsg(handle_.get()));
    case SQLITE_FULL:
    case SQLITE_IOERR:
      return std::move(failure).advise("Check the disk's free space and your quota, then try again.");
    default: return failure;
  }
}

Result<Database> Database::open(const std::string& path) {
  constexpr int kBusyTimeoutMs = 5000;  // an engine that was just killed may hold its lock a moment longer
  Database database;
  database.path_ = path;
  TRY(database.check_log());
  sqlite3* handle = nullptr;
  const int verdict = sqlite3_open_v2(
      path.c_str(), &handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  database.handle_.reset(handle);
  if (verdict != SQLITE_OK) return database.trouble();
  sqlite3_busy_timeout(handle, kBusyTimeoutMs);
  return database;
}

Result<> Database::script(const std::string& sql) {
  if (sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) return trouble();
  return {};
}

Result<> Database::run(const char* sql, std::initializer_list<Value> values,
                       const std::function<void(const Row&)>& each) {
  auto& prepared = statements_[sql];
  if (!prepared) {
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v3(handle_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr) !=
        SQLITE_OK)
      return trouble();
    prepared.reset(statement);
  }
  sqlite3_stmt* statement = prepared.get();
  int position = 0;
  for (const Value& value : values) {
    ++position;
    if (const auto* number = std::get_if<std::int64_t>(&value))
      sqlite3_bind_int64(statement, position, *number);
    if (const auto* bytes = std::get_if<std::string_view>(&value))
      sqlite3_bind_blob64(statement, position, bytes->data(), bytes->size(), SQLITE_STATIC);
  }
  int verdict = SQLITE_OK;
  while ((verdict = sqlite3_step(statement)) == SQLITE_ROW) {
    if (each) each(Row{statement});
  }
  Result<> result = verdict == SQLITE_DONE ? Result<>{} : Result<>{trouble()};
  sqlite3_reset(statement);
  sqlite3_clear_bindings(statement);
  return result;
}

}  // namespace stoker
