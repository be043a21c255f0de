#include "slurm/account_words.h"

#include <unordered_set>

namespace stoker {

std::optional<Entity> find_entity(std::string_view word) {
  constexpr std::pair<std::string_view, Entity> kEntities[] = {
      {"accounts", Entity::Account}, {"acct", Entity::Account}, {"associations", Entity::Association},
      {"clusters", Entity::Cluster}, {"qos", Entity::Qos},      {"users", Entity::User},
      {"wckeys", Entity::WcKey}};
  for (const auto& [name, entity] : kEntities) {
    if (abbreviates(word, name)) return entity;
  }
  return std::nullopt;
}

bool abbreviates(std::string_view word, std::string_view name) {
  return !word.empty() && equal_ignoring_case(word, name.substr(0, word.size()));
}

Assignment Assignment::of(std::string_view word) {
  auto [key, value] = cut(word, '=');
  if (!value) return {.value = std::string{word}};
  Assignment assignment;
  if (key.size() > 1 && (key.ends_with('+') || key.ends_with('-'))) {
    assignment.change = key.back();
    key.remove_suffix(1);
  }
  if (value->size() > 1 && value->front() == value->back() && (value->back() == '"' || value->back() == '\''))
    value = value->substr(1, value->size() - 2);
  assignment.key = key.empty() ? "=" : key;
  assignment.value = *value;
  return assignment;
}

bool Conditions::take(const Assignment& word, Entity entity) {
  const std::string& key = word.key;
  const bool has_associations = entity == Entity::Account || entity == Entity::Association ||
                                entity == Entity::User || entity == Entity::WcKey;
  Strings* list = nullptr;
  if (key.empty() || abbreviates(key, "names") ||
      (find_entity(key) == entity && entity != Entity::Association)) {
    list = entity == Entity::User ? &users : has_associations ? &accounts : &names;
  } else if (abbreviates(key, "clusters")) {
    list = &clusters;
  } else if (has_associations) {
    list = find_entity(key) == Entity::Account ? &accounts
           : abbreviates(key, "users")         ? &users
           : abbreviates(key, "partitions")    ? &partitions
           : abbreviates(key, "parents")       ? &parents
                                               : nullptr;
  }
  if (list == nullptr || word.change != 0) return false;
  // The names of users and partitions are not ours, so they keep their case.
  const Strings items = words(list == &users || list == &partitions ? word.value : lower(word.value), ",");
  // Nothing after the = chooses what has no such name, and never everything.
  if (items.empty()) list->emplace_back();
  for (const std::string& item : items) {
    if (!contains(*list, item)) list->push_back(item);
  }
  return true;
}

bool Conditions::is_empty() const {
  return accounts.empty() && users.empty() && partitions.empty() && names.empty() && parents.empty();
}

bool Conditions::admit(const AccountBook& book, const Membership& member) const {
  return is_chosen(accounts, member.terms.account) && is_chosen(users, member.user) &&
         is_chosen(partitions, member.terms.partition) &&
         (parents.empty() || contains(parents, find_named(book.accounts, member.terms.account)->parent));
}

std::string_view level_name(AdminLevel level) {
  return level == AdminLevel::None ? "None" : level == AdminLevel::Operator ? "Operator" : "Administrator";
}

void edit_list(char sign, const Strings& given, Strings& names) {
  if (sign == 0) names.clear();
  // Not a search for each: a hostlist may hold a million.
  std::unordered_set<std::string_view> to_add{given.begin(), given.end()};
  std::erase_if(names, [&](const std::string& name) { return to_add.contains(name); });
  if (sign == '-') return;
  for (const std::string& name : given) {
    if (to_add.erase(name) > 0) names.push_back(name);
  }
}

}  // namespace stoker
