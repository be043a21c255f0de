// The associations of a book as the tree that they make, and the rules that a book must keep.
#pragma once

#include "base/result.h"
#include "model/accounts.h"

namespace stoker {

inline constexpr std::string_view kNormalQos = "normal";

// The QOS "normal", and nothing else.
AccountBook new_book();
// Adds the root account, if the book has none yet.
void plant_root(AccountBook& book);

// The book comes from a client, so this takes nothing on trust, its size included.
Result<> check_book(const AccountBook& book);
// The part of that which is cheap enough to ask after each addition.
Result<> check_book_size(const AccountBook& book);

// Refers to the book, which must outlive it. Leaves out what does not hang from the root.
class AccountTree {
 public:
  static constexpr int kMaxDepth = 32;

  struct Entry {
    const Membership* member = nullptr;
    int parent = -1;
    int depth = 0;
    Association terms;  // with what it takes from above: its QOS, and the limits that begin with Max
  };

  explicit AccountTree(const AccountBook& book);

  // Each account, then its users, then the accounts in it, by name.
  const std::vector<Entry>& entries() const { return entries_; }
  bool is_below(const Entry& entry, std::string_view account) const;

 private:
  std::vector<Entry> entries_;
};

// In a list of QOS as it was set, +NAME and -NAME change the list above instead of replacing it.
inline bool is_qos_change(const std::string& item) { return item.starts_with('+') || item.starts_with('-'); }

}  // namespace stoker
