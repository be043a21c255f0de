// As much of SQLite as the ledger needs.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <variant>

#include "base/result.h"

struct sqlite3;
struct sqlite3_stmt;

namespace stoker {

class Database {
 public:
  using Value = std::variant<std::monostate, std::int64_t, std::string_view>;  // NULL, INTEGER, BLOB

  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    std::int64_t number(int column) const;
    std::string_view bytes(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  static Result<Database> open(const std::string& path);

  // Several statements, without parameters or results.
  Result<> script(const std::string& sql);
  // One statement, which must be a literal: it is prepared once and found again by its address.
  Result<> run(const char* sql, std::initializer_list<Value> values = {},
               const std::function<void(const Row&)>& each = {});

  const std::string& path() const { return path_; }
  // From now on, closing does not write to the file.
  Failure damaged(std::string_view how) const;

 private:
  struct Close {
    void operator()(sqlite3* handle) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  Result<> check_log() const;
  Failure trouble() const;

  std::string path_;
  std::unique_ptr<sqlite3, Close> handle_;
  std::map<const char*, std::unique_ptr<sqlite3_stmt, Close>> statements_;
};

}  // namespace stoker
