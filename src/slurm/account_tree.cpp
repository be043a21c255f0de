#include "slurm/account_tree.h"

#include <cmath>

#include <map>
#include <set>

#include "slurm/limit_keys.h"

namespace stoker {
namespace {

constexpr int kNormalId = 1;
constexpr int kRootId = 2;

constexpr std::size_t kMostAssociations = 20'000;
constexpr std::size_t kMostQos = 256;
constexpr std::size_t kMostTres = 32;
constexpr std::size_t kLongestName = 64;
constexpr std::size_t kLongestText = 1'024;
constexpr double kHighestUsageFactor = 1e6;

Association inherit(Association own, const Association& above) {
  if (std::ranges::all_of(own.qos, is_qos_change)) {
    Strings list = above.qos;
    for (const std::string& change : own.qos) {
      std::erase(list, change.substr(1));
      if (change.starts_with('+')) list.push_back(change.substr(1));
    }
    own.qos = std::move(list);
  }
  std::ranges::sort(own.qos);
  if (own.default_qos.empty()) own.default_qos = above.default_qos;
  Limits& limits = own.limits;
  if (!limits.max_wall) limits.max_wall = above.limits.max_wall;
  for (const auto count : {&Limits::running_per_user, &Limits::submitted_per_user}) {
    if (!(limits.*count)) limits.*count = above.limits.*count;
  }
  for (const auto counts : {&Limits::per_job, &Limits::per_node, &Limits::minutes_per_job}) {
    for (const TresCount& limit : above.limits.*counts) {
      if (!find_tres(limits.*counts, limit.tres)) (limits.*counts).push_back(limit);
    }
    std::ranges::sort(limits.*counts, {}, &TresCount::tres);
  }
  return own;
}

Result<> check_name(std::string_view kind, const std::string& name) {
  if (!name.empty() && name.size() <= kLongestName && name.find_first_of(" ,|=\"'") == name.npos &&
      !is_qos_change(name) && printable(name) == name) {
    return {};
  }
  return fail("\"{:.70}\" cannot be the name of {}", printable(name), kind)
      .advise("A name has 1 to {} characters, with no space, comma, quote, | or =, and no + or - in front.",
              kLongestName);
}

Result<> check_text(const std::string& text) {
  if (text.size() <= kLongestText && printable(text) == text) return {};
  return fail("a description must be one line of at most {} characters", kLongestText);
}

Result<> check_amounts(const Limits& limits) {
  for (const LimitKey& key : limit_keys()) {
    bool is_sound = true;
    if (const auto* counts = std::get_if<TresCounts Limits::*>(&key.member)) {
      is_sound = (limits.**counts).size() <= kMostTres;
      for (const TresCount& limit : limits.**counts)
        is_sound = is_sound && limit.count >= 0 && check_name("", limit.tres);
    } else if (const auto* count = std::get_if<std::optional<int> Limits::*>(&key.member)) {
      is_sound = (limits.**count).value_or(0) >= 0;
    } else if (const auto time = limits.*std::get<std::optional<Minutes> Limits::*>(key.member)) {
      is_sound = *time >= 0min && *time < kUnlimitedTime;
    }
    if (!is_sound) return fail("{} is out of range, or names too many resources", cut(key.names, ' ').before);
  }
  return {};
}

Failure twice(std::string_view kind, std::string_view name) {
  return fail("{} {} is there twice", kind, name);
}

class BookCheck {
 public:
  explicit BookCheck(const AccountBook& book) : book_(book) {}

  Result<> check_qos() {
    for (const Qos& qos : book_.qos) {
      TRY(check_name("a QOS", qos.name));
      if (!qos_.insert(qos.name).second) return twice("QOS", qos.name);
      TRY(take_id(qos.id));
      TRY(check_text(qos.description));
      TRY(check_text(join(qos.flags, ",") + qos.preempt_mode));
      TRY(check_amounts(qos.limits));
      if (qos.priority < 0 || qos.grace_time < 0s || qos.grace_time > Seconds{kNoLimit} ||
          std::isnan(qos.usage_factor) || qos.usage_factor < 0 || qos.usage_factor > kHighestUsageFactor)
        return fail("QOS {} has a Priority, a GraceTime or a UsageFactor that is out of range", qos.name);
    }
    if (!qos_.contains(kNormalQos))
      return fail("the QOS normal cannot be deleted")
          .advise("Take it from the associations with qos-=normal.");
    for (const Qos& qos : book_.qos) TRY(check_known(qos.preempts));
    return check_preemption();
  }

  Result<> check_names() {
    for (const Account& account : book_.accounts) {
      TRY(check_name("an account", account.name));
      if (!accounts_.insert(account.name).second) return twice("account", account.name);
      TRY(check_text(account.description + account.organization));
    }
    std::set<uid_t> uids;
    for (const AccountUser& user : book_.users) {
      TRY(check_name("a user", user.name));
      if (!users_.insert(user.name).second) return twice("user", user.name);
      if (user.uid && !uids.insert(*user.uid).second)
        return fail("user {} has the uid of another, {}", user.name, *user.uid);
      if (user.level < AdminLevel::None || user.level > AdminLevel::Administrator ||
          (user.level != AdminLevel::None && !user.uid))
        return fail("{} is no user of this machine, and can have no AdminLevel", user.name);
    }
    return {};
  }

  Result<> check_memberships() {
    std::set<std::tuple<std::string_view, std::string_view, std::string_view>> places;
    std::set<std::pair<std::string_view, std::string_view>> accounts_of_users;
    for (const auto& [id, user, shares, terms] : book_.memberships) {
      TRY(take_id(id));
      if (!terms.partition.empty()) TRY(check_name("a partition", terms.partition));
      if (!accounts_.contains(terms.account) || shares < 0 ||
          (user.empty() ? !terms.partition.empty() : !users_.contains(user)))
        return fail("association {} has no such account or user, or negative shares", id);
      if (!places.emplace(terms.account, user, terms.partition).second)
        return twice("an association of account", terms.account);
      accounts_of_users.emplace(user, terms.account);
      TRY(check_known(terms.qos));
      TRY(check_amounts(terms.limits));
    }
    for (const AccountUser& user : book_.users) {
      if (user.default_account.empty() || accounts_of_users.contains({user.name, user.default_account}))
        continue;
      return fail("user {} is not associated with their default account, {:.70}", user.name,
                  user.default_account)
          .advise("Add them to that account, or give them another DefaultAccount first.");
    }
    return {};
  }

  Result<> check_tree() const {
    const AccountTree tree{book_};
    const auto accounts = std::ranges::count(book_.memberships, "", &Membership::user);
    if (tree.entries().size() != book_.memberships.size() || accounts != std::ssize(book_.accounts)) {
      return fail("the accounts must make one tree below root, at most {} deep", AccountTree::kMaxDepth)
          .advise("An account cannot be moved into itself, nor into one that is below it.");
    }
    for (const AccountTree::Entry& entry : tree.entries()) {
      const Association& terms = entry.terms;
      const std::string who = entry.member->user.empty()
                                  ? "account " + terms.account
                                  : fmt::format("user {} in account {}", entry.member->user, terms.account);
      if (terms.qos.empty()) return fail("{} would have no QOS left", who).advise("Add another first.");
      if (!terms.default_qos.empty() && !contains(terms.qos, terms.default_qos)) {
        return fail("{} would have no access to their default QOS, {:.70}", who, terms.default_qos)
            .advise("Give it with qos+=NAME, or set another DefaultQOS.");
      }
    }
    return {};
  }

 private:
  Result<> take_id(int id) {
    if (id > 0 && id < book_.next_id && ids_.insert(id).second) return {};
    return fail("the id {} is out of range, or taken", id);
  }

  Result<> check_known(const Strings& list) const {
    if (list.size() > kMostQos) return fail("a list may name at most {} QOS", kMostQos);
    for (const std::string& item : list) {
      const std::string name = item.substr(is_qos_change(item) ? 1 : 0);
      if (!qos_.contains(name))
        return fail("You gave a bad qos '{:.70}'", name).advise("There are: {}.", join(qos_, ", "));
    }
    return {};
  }

  // Takes away those that preempt none of the rest, until only loops are left.
  Result<> check_preemption() const {
    std::set<std::string_view> left = qos_;
    for (std::size_t before = 0; std::exchange(before, left.size()) != left.size();) {
      for (const Qos& qos : book_.qos) {
        if (std::ranges::none_of(qos.preempts, [&](const std::string& name) { return left.contains(name); }))
          left.erase(qos.name);
      }
    }
    if (left.empty()) return {};
    return fail("QOS Preemption loop detected").advise("Look at Preempt in {}.", join(left, ", "));
  }

  const AccountBook& book_;
  std::set<int> ids_;
  std::set<std::string_view> qos_;
  std::set<std::string_view> accounts_;
  std::set<std::string_view> users_;
};

}  // namespace

AccountBook new_book() {
  return {.next_id = kRootId + 1,
          .qos = {{.name = std::string{kNormalQos}, .description = "Normal QOS default", .id = kNormalId}}};
}

void plant_root(AccountBook& book) {
  if (!book.accounts.empty()) return;
  const std::string root{kRootAccount};
  book.accounts.push_back({root, "", "default root account", root});
  book.memberships.push_back({.id = kRootId, .terms = {.account = root, .qos = {std::string{kNormalQos}}}});
}

Result<> check_book_size(const AccountBook& book) {
  if (std::max({book.accounts.size(), book.users.size(), book.memberships.size()}) > kMostAssociations ||
      book.qos.size() > kMostQos || book.next_id > kNoLimit / 2)
    return fail("there can be at most {} associations and {} QOS", kMostAssociations, kMostQos);
  return {};
}

Result<> check_book(const AccountBook& book) {
  TRY(check_book_size(book));
  BookCheck check{book};
  TRY(check.check_qos());
  TRY(check.check_names());
  TRY(check.check_memberships());
  return check.check_tree();
}

AccountTree::AccountTree(const AccountBook& book) {
  std::map<std::string_view, std::string_view> parents;
  for (const Account& account : book.accounts) parents.emplace(account.name, account.parent);
  std::map<std::string_view, std::vector<const Membership*>> children;
  for (const Membership& member : book.memberships)
    children[member.user.empty() ? parents[member.terms.account] : member.terms.account].push_back(&member);

  std::vector<Entry> due;
  for (const Membership* top : children[""]) {
    if (top->terms.account == kRootAccount && due.empty())
      due.push_back({top, -1, 0, inherit(top->terms, {})});
  }
  while (!due.empty()) {
    const Entry& entry = entries_.emplace_back(std::move(due.back()));
    due.pop_back();
    if (!entry.member->user.empty() || entry.depth == kMaxDepth) continue;
    auto below = std::exchange(children[entry.member->terms.account], {});
    std::ranges::sort(below, std::greater{}, [](const Membership* member) {
      return std::tuple<bool, std::string_view, std::string_view, std::string_view>{
          member->user.empty(), member->user, member->terms.account, member->terms.partition};
    });
    for (const Membership* member : below) {
      due.push_back({member, static_cast<int>(entries_.size()) - 1, entry.depth + 1,
                     inherit(member->terms, entry.terms)});
    }
  }
}

bool AccountTree::is_below(const Entry& entry, std::string_view account) const {
  for (int above = entry.parent; above >= 0; above = entries_[above].parent) {
    if (entries_[above].terms.account == account) return true;
  }
  return false;
}

}  // namespace stoker
