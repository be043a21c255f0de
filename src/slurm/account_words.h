// The words of a sacctmgr command: what it is about, which of those, and what to set.
#pragma once

#include "base/result.h"
#include "model/accounts.h"

namespace stoker {

enum class Entity { Account, Association, Cluster, Qos, User, WcKey };

// Each of these may be cut short.
std::optional<Entity> find_entity(std::string_view word);
// Whether `word` begins `name`, in any letter case.
bool abbreviates(std::string_view word, std::string_view name);

// Key=Value, Key+=Value, Key-=Value, or a bare value.
struct Assignment {
  std::string key;  // empty for a bare value
  char change = 0;  // + or -
  std::string value;

  static Assignment of(std::string_view word);
};

// `sign` is an Assignment's `change`. What is added goes to the end.
void edit_list(char sign, const Strings& given, Strings& names);

// An empty list has no say.
struct Conditions {
  Strings accounts;
  Strings users;
  Strings partitions;
  Strings names;  // of the other entities
  Strings parents;
  Strings clusters;

  // False if it is no condition on that entity.
  bool take(const Assignment& word, Entity entity);

  bool is_empty() const;
  bool admit(const AccountBook& book, const Membership& member) const;
};

inline bool is_chosen(const Strings& list, std::string_view name) {
  return list.empty() || contains(list, name);
}

std::string_view level_name(AdminLevel level);

template <class Items>
auto* find_named(Items& items, std::string_view name) {
  const auto found = std::ranges::find_if(items, [&](const auto& item) { return item.name == name; });
  return found == items.end() ? nullptr : &*found;
}

}  // namespace stoker
