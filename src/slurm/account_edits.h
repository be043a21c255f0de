// sacctmgr's add, modify and delete, on a copy of the book.
#pragma once

#include "base/result.h"
#include "model/accounts.h"

namespace stoker {

enum class BookVerb { Add, Modify, Delete };

struct BookEdit {
  AccountBook book;
  std::vector<int> cleared;  // as in StoreAccounts
  std::string summary;
  bool changes_anything = false;
  bool sets_limits = false;
  Strings strangers;  // the new users whom this machine does not know
};

using UserFinder = std::function<std::optional<uid_t>(const std::string& name)>;

// `words` begin with the entity. The book that comes back has passed check_book.
Result<BookEdit> edit_book(AccountBook book, BookVerb verb, std::span<const std::string> words,
                           const std::string& cluster, const UserFinder& find_uid);

}  // namespace stoker
