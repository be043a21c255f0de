#include "slurm/account_edits.h"

#include <set>

#include "slurm/account_settings.h"
#include "slurm/account_tree.h"

namespace stoker {
namespace {

using Target = AccountSetting::Target;

class Editor {
 public:
  Editor(AccountBook book, Entity entity, std::string cluster, const UserFinder& find_uid)
      : edit_{std::move(book)}, entity_(entity), cluster_(std::move(cluster)), find_uid_(find_uid) {}

  Result<> read(BookVerb verb, std::span<const std::string> words) {
    bool is_setting = false;
    for (const std::string& word : words) {
      if (lower(word) == "set" || lower(word) == "where") {
        is_setting = lower(word) == "set";
        continue;
      }
      const Assignment given = Assignment::of(word);
      const bool is_new_parent =
          verb == BookVerb::Add && given.key.size() > 3 && abbreviates(given.key, "parent");
      if ((!is_setting || verb == BookVerb::Add) && !is_new_parent && where_.take(given, entity_)) continue;
      if (verb != BookVerb::Add && !is_setting) {
        return fail("Unknown condition: {}", word)
            .advise("Choose by name=, account=, partition= or parent=. What is to change follows `set`.");
      }
      settings_.push_back(TRY(AccountSetting::read(given, entity_)));
      edit_.sets_limits |= settings_.back().limit != nullptr;
    }
    if (!is_chosen(where_.clusters, cluster_))
      return fail("This cluster '{}' doesn't exist", where_.clusters.front())
          .advise("This one is {}.", cluster_);
    if (verb == BookVerb::Modify && settings_.empty())
      return fail("You didn't give me anything to set").advise("Write: modify ENTITY NAME set KEY=VALUE.");
    if (verb == BookVerb::Delete && !settings_.empty()) return fail("delete sets nothing");
    if (where_.is_empty()) return fail("No conditions given, not executing").advise("Give a name.");
    return {};
  }

  Result<BookEdit> run(BookVerb verb) && {
    if (entity_ != Entity::Qos) begin_accounts();
    const bool is_qos = entity_ == Entity::Qos;
    const bool is_user = entity_ == Entity::User;
    switch (verb) {
      case BookVerb::Add: TRY(is_qos ? add_qos() : is_user ? add_users() : add_accounts()); break;
      case BookVerb::Modify: TRY(is_qos ? modify_qos() : modify_members()); break;
      case BookVerb::Delete: TRY(is_qos ? delete_qos() : is_user ? delete_users() : delete_accounts()); break;
    }
    if (!edit_.changes_anything) {
      edit_.summary = verb == BookVerb::Add      ? " Nothing new added.\n"
                      : verb == BookVerb::Modify ? " Nothing modified\n"
                                                 : " Nothing deleted\n";
    }
    TRY(check_book(book_));
    return std::move(edit_);
  }

 private:
  void begin_accounts() {
    if (book_.accounts.empty()) {
      const std::string root{kRootAccount};
      plant_root(book_);
      book_.users.push_back({root, 0, root, AdminLevel::Administrator});
      book_.memberships.push_back({.id = book_.next_id++, .user = root, .terms = {.account = root}});
    }
    for (AccountUser& user : book_.users) {
      if (!user.uid) user.uid = find_uid_(user.name);
    }
  }

  void tell(std::string_view heading, const Strings& lines) {
    if (lines.empty()) return;
    edit_.changes_anything = true;
    edit_.summary += fmt::format(" {}\n  {}\n", heading, join(lines, "\n  "));
  }

  void tell_settings() {
    Strings lines;
    for (const AccountSetting& setting : settings_)
      lines.push_back(fmt::format("{:<15} = {}", setting.name, printable(setting.given.value)));
    if (edit_.changes_anything) tell("Settings", lines);
  }

  std::string line_of(const Membership& member) const {
    const Association& terms = member.terms;
    if (member.user.empty()) {
      const std::string& parent = find_named(book_.accounts, terms.account)->parent;
      return fmt::format("C = {:<10} A = {}{}", cluster_, terms.account,
                         parent.empty() ? "" : " of " + parent);
    }
    return fmt::format("C = {:<10} A = {:<20} U = {:<9}{}", cluster_, terms.account, member.user,
                       terms.partition.empty() ? "" : " P = " + terms.partition);
  }

  template <class Subject>
  Result<> apply_all(Subject& subject) const {
    for (const AccountSetting& setting : settings_) TRY(setting.apply(subject));
    return {};
  }

  bool sets(Target target) const { return contains(settings_, target, &AccountSetting::target); }

  Result<> check_account(const std::string& name) const {
    if (find_named(book_.accounts, name) != nullptr) return {};
    return fail("This account '{}' doesn't exist", name).advise("`sacctmgr show account` lists them.");
  }

  Result<> set_up(Account& account) const {
    for (const AccountSetting& setting : settings_) setting.apply(account);
    if (account.name == kRootAccount && !account.parent.empty()) return fail("root can have no parent");
    return account.name == kRootAccount ? Result<>{} : check_account(account.parent);
  }

  Result<std::string> add_membership(const std::string& account, const std::string& user,
                                     const std::string& partition) {
    Membership member{.id = book_.next_id++, .user = user, .terms = {account, partition}};
    TRY(apply_all(member));
    TRY(check_book_size(book_));
    return line_of(book_.memberships.emplace_back(std::move(member)));
  }

  Result<> add_accounts() {
    if (!where_.users.empty() || !where_.partitions.empty())
      return fail("an account has no user= or partition=").advise("`sacctmgr add user` takes those.");
    Strings added;
    Strings lines;
    for (const std::string& name : where_.accounts) {
      if (find_named(book_.accounts, name) != nullptr) continue;
      Account account{name, std::string{kRootAccount}, name};
      TRY(set_up(account));
      if (account.organization.empty())
        account.organization = account.parent == kRootAccount ? name : account.parent;
      book_.accounts.push_back(std::move(account));
      added.push_back(name);
      lines.push_back(TRY(add_membership(name, "", "")));
    }
    tell("Adding Account(s)", added);
    tell("Associations", lines);
    tell_settings();
    return {};
  }

  Result<> add_users() {
    AccountUser pattern;
    TRY(apply_all(pattern));
    Strings accounts = where_.accounts;
    if (accounts.empty() && !pattern.default_account.empty()) accounts = {pattern.default_account};
    if (accounts.empty()) return fail("Need name of account to add user to").advise("Give account=NAME.");
    for (const std::string& account : accounts) TRY(check_account(account));
    Strings added;
    Strings lines;
    for (const std::string& name : where_.users) {
      if (find_named(book_.users, name) == nullptr) {
        added.push_back(name);
        if (!book_.users.emplace_back(AccountUser{name, find_uid_(name)}).uid)
          edit_.strangers.push_back(name);
      }
      AccountUser& user = *find_named(book_.users, name);
      if (user.default_account.empty()) user.default_account = accounts.front();
      TRY(apply_all(user));
      std::vector<Membership> own;
      std::ranges::copy_if(book_.memberships, std::back_inserter(own),
                           [&](const Membership& member) { return member.user == name; });
      for (const std::string& account : accounts) {
        for (const std::string& partition : where_.partitions.empty() ? Strings{""} : where_.partitions) {
          const Conditions place{{account}, {name}, {partition}};
          const auto is_it = [&](const Membership& member) { return place.admit(book_, member); };
          if (std::ranges::none_of(own, is_it))
            lines.push_back(TRY(add_membership(account, name, partition)));
        }
      }
    }
    tell("Adding User(s)", added);
    tell("Associations", lines);
    tell_settings();
    return {};
  }

  Result<> add_qos() {
    Strings added;
    for (const std::string& name : where_.names) {
      if (find_named(book_.qos, name) != nullptr) continue;
      TRY(apply_all(book_.qos.emplace_back(Qos{.name = name, .description = name, .id = book_.next_id++})));
      TRY(check_book_size(book_));
      added.push_back(name);
    }
    tell("Adding QOS(s)", added);
    tell_settings();
    return {};
  }

  Result<> modify_qos() {
    Strings modified;
    for (Qos& qos : book_.qos) {
      if (!contains(where_.names, qos.name)) continue;
      TRY(apply_all(qos));
      if (sets(Target::Usage)) edit_.cleared.push_back(qos.id);
      modified.push_back(qos.name);
    }
    tell("Modified qos...", modified);
    return {};
  }

  bool is_meant(const Membership& member) const {
    return member.user.empty() == (entity_ == Entity::Account) && where_.admit(book_, member);
  }

  // As in Slurm, qos+= and qos-= also reach those below that have lists of their own, and RawUsage=0 all
  // below.
  Result<> pass_down(const Strings& accounts) {
    std::set<int> below;
    const AccountTree tree{book_};
    for (const AccountTree::Entry& entry : tree.entries()) {
      if (std::ranges::any_of(accounts, [&](const std::string& name) { return tree.is_below(entry, name); }))
        below.insert(entry.member->id);
    }
    for (Membership& member : book_.memberships) {
      if (!below.contains(member.id)) continue;
      if (sets(Target::Usage)) edit_.cleared.push_back(member.id);
      for (const AccountSetting& setting : settings_) {
        const bool is_change = setting.given.change != 0 || is_qos_change(setting.given.value);
        if (setting.name == "QOS" && is_change && setting.given.value != "-1" && !member.terms.qos.empty())
          TRY(setting.apply(member));
      }
    }
    return {};
  }

  Result<> modify_members() {
    const bool is_user = entity_ == Entity::User;
    Strings names;
    Strings lines;
    for (Membership& member : book_.memberships) {
      if (!is_meant(member)) continue;
      const std::string& name = is_user ? member.user : member.terms.account;
      if (!contains(names, name)) names.push_back(name);
      lines.push_back(line_of(member));
      TRY(apply_all(member));
      if (sets(Target::Usage)) edit_.cleared.push_back(member.id);
    }
    for (const std::string& name : names)
      TRY(is_user ? apply_all(*find_named(book_.users, name)) : set_up(*find_named(book_.accounts, name)));
    if (!is_user) TRY(pass_down(names));
    if (sets(Target::Itself)) tell(is_user ? "Modified users..." : "Modified accounts...", names);
    if (sets(Target::Associations) || sets(Target::Usage))
      tell(is_user ? "Modified user associations..." : "Modified account associations...", lines);
    return {};
  }

  // A user who loses their default account gets the first that they still have, or goes with it.
  void tidy_users() {
    std::erase_if(book_.users, [&](const AccountUser& user) {
      return !contains(book_.memberships, user.name, &Membership::user);
    });
    for (AccountUser& user : book_.users) {
      const auto is_default = [&](const Membership& member) {
        return member.user == user.name && member.terms.account == user.default_account;
      };
      if (std::ranges::none_of(book_.memberships, is_default))
        user.default_account =
            std::ranges::find(book_.memberships, user.name, &Membership::user)->terms.account;
    }
  }

  Result<> delete_users() {
    const bool is_whole = where_.accounts.empty() && where_.partitions.empty() && where_.parents.empty();
    Strings lines;
    std::erase_if(book_.memberships, [&](const Membership& member) {
      if (!is_meant(member)) return false;
      if (std::string line = is_whole ? member.user : line_of(member); !contains(lines, line))
        lines.push_back(std::move(line));
      return true;
    });
    tidy_users();
    tell(is_whole ? "Deleting users..." : "Deleting user associations...", lines);
    return {};
  }

  Result<> delete_accounts() {
    Strings names;
    for (const Membership& member : book_.memberships) {
      if (is_meant(member)) names.push_back(member.terms.account);
    }
    if (contains(names, kRootAccount)) return fail("You are not allowed to remove the root account");
    for (const Account& account : book_.accounts) {
      if (!contains(names, account.parent) || contains(names, account.name)) continue;
      return fail("account {} still holds account {}", account.parent, account.name)
          .advise("Delete that too, or give it another parent.");
    }
    std::erase_if(book_.memberships, [&](auto& member) { return contains(names, member.terms.account); });
    std::erase_if(book_.accounts, [&](const Account& account) { return contains(names, account.name); });
    tidy_users();
    tell("Deleting accounts...", names);
    return {};
  }

  Result<> delete_qos() {
    Strings names;
    std::erase_if(book_.qos, [&](const Qos& qos) {
      if (contains(where_.names, qos.name)) names.push_back(qos.name);
      return contains(where_.names, qos.name);
    });
    const auto is_gone = [&](const std::string& item) {
      return contains(names, item.substr(is_qos_change(item) ? 1 : 0));
    };
    for (Qos& qos : book_.qos) std::erase_if(qos.preempts, is_gone);
    for (Membership& member : book_.memberships) {
      Strings& list = member.terms.qos;
      const bool had_own = !std::ranges::all_of(list, is_qos_change);
      std::erase_if(list, is_gone);
      // An empty list would give it all that is above.
      if (had_own && list.empty() && !contains(names, kNormalQos)) {
        return fail("this would leave no QOS to {}", trim(line_of(member)))
            .advise("Give that association another first.");
      }
    }
    tell("Deleting QOS(s)...", names);
    return {};
  }

  BookEdit edit_;
  AccountBook& book_ = edit_.book;
  Entity entity_;
  std::string cluster_;
  const UserFinder& find_uid_;
  Conditions where_;
  std::vector<AccountSetting> settings_;
};

}  // namespace

Result<BookEdit> edit_book(AccountBook book, BookVerb verb, std::span<const std::string> words,
                           const std::string& cluster, const UserFinder& find_uid) {
  const std::string what = words.empty() ? "" : words.front();
  const auto entity = find_entity(what);
  if (entity == Entity::Cluster && verb == BookVerb::Add && words.size() == 2 && lower(words[1]) == cluster)
    return BookEdit{.summary = fmt::format(" This cluster {} already exists.  Not adding.\n", cluster)};
  if (entity != Entity::Account && entity != Entity::User && entity != Entity::Qos) {
    return fail("No valid entity in the command: \"{}\"", what)
        .advise(
            "It can change an account, a user or a qos. What is to hold for all goes on the account root.");
  }
  Editor editor{std::move(book), *entity, cluster, find_uid};
  TRY(editor.read(verb, words.subspan(1)));
  return std::move(editor).run(verb);
}

}  // namespace stoker
