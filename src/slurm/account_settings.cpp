#include "slurm/account_settings.h"

#include "slurm/account_tree.h"
#include "slurm/quantities.h"

namespace stoker {
namespace {

// In Slurm's order.
constexpr std::string_view kQosFlags[] = {"DenyOnLimit",       "NoDecay",           "OverPartQOS",
                                          "PartitionMaxNodes", "PartitionMinNodes", "PartitionTimeLimit"};

// The spellings of each, the full one first.
std::vector<std::string_view> keys_of(Entity entity) {
  if (entity == Entity::Qos) {
    return {"Description", "Flags",    "GraceTime", "Preempt",
            "PreemptMode", "Priority", "RawUsage",  "UsageFactor"};
  }
  std::vector<std::string_view> keys{"DefaultQOS", "Fairshare Shares", "QOS QosLevel", "RawUsage"};
  if (entity == Entity::Account) keys.insert(keys.end(), {"Description", "Organization", "Parent"});
  if (entity == Entity::User) keys.insert(keys.end(), {"AdminLevel", "DefaultAccount"});
  return keys;
}

Failure invalid_setting(const AccountSetting& setting) {
  return fail("Invalid value for {} ({})", setting.name, setting.given.value);
}

void change_list(Strings& list, char change, const Strings& items) {
  edit_list(change, items, list);
  std::ranges::sort(list);
}

Result<> set_qos_list(Strings& list, const AccountSetting& setting) {
  Strings items = words(setting.given.value == "-1" ? "" : lower(setting.given.value), ",");
  if (setting.given.change != 0) {
    for (std::string& item : items) item.insert(0, 1, setting.given.change);
  } else if (std::ranges::none_of(items, is_qos_change)) {
    change_list(list, 0, items);
    return {};
  }
  if (!std::ranges::all_of(items, is_qos_change))
    return invalid_setting(setting).advise("Give a whole list, or + or - before each name.");
  const bool inherits = std::ranges::all_of(list, is_qos_change);
  for (const std::string& item : items) {
    const std::string name = item.substr(1);
    std::erase_if(list, [&](const std::string& had) { return had.substr(inherits ? 1 : 0) == name; });
    if (inherits || item.starts_with('+')) list.push_back(inherits ? item : name);
  }
  if (list.empty() && !inherits)
    return fail("an association would have no QOS left").advise("Add another first.");
  return {};
}

Result<> set_flags(Strings& flags, const AccountSetting& setting) {
  Strings items;
  for (const std::string& word : words(setting.given.value == "-1" ? "" : setting.given.value, ",")) {
    const auto* flag = std::ranges::find_if(
        kQosFlags, [&](std::string_view name) { return equal_ignoring_case(name, word); });
    if (flag == std::end(kQosFlags))
      return fail("the flag {} is not supported", word).advise("A QOS may have {}.", join(kQosFlags, ", "));
    items.emplace_back(*flag);
  }
  change_list(flags, setting.given.change, items);
  return {};
}

// Seconds, or H:M:S as it is shown.
std::optional<Seconds> parse_grace(std::string_view text) {
  const auto parts = split(text == "-1" ? "0" : text, ':');
  Seconds total{0};
  for (const std::string_view part : parts) {
    const int number = parse_number(part).value_or(-1);
    if (number < 0 || parts.size() > 3) return std::nullopt;
    total = total * 60 + Seconds{number};
  }
  return total;
}

}  // namespace

Result<AccountSetting> AccountSetting::read(Assignment given, Entity entity) {
  std::vector<AccountSetting> known;
  for (const std::string_view names : keys_of(entity)) known.push_back({names});
  for (const LimitKey& key : limit_keys()) {
    if (entity == Entity::Qos || !key.is_for_qos_only) known.push_back({key.names, {}, &key});
  }
  Strings spellings;
  std::vector<AccountSetting> exact;
  std::vector<AccountSetting> begun;
  for (const AccountSetting& key : known) {
    const Strings names = words(key.name);
    const AccountSetting found{cut(key.name, ' ').before, given, key.limit};
    spellings.insert(spellings.end(), names.begin(), names.end());
    if (std::ranges::any_of(names, [&](auto& name) { return equal_ignoring_case(given.key, name); }))
      exact.push_back(found);
    if (std::ranges::any_of(names, [&](auto& name) { return abbreviates(given.key, name); }))
      begun.push_back(found);
  }
  if (exact.empty() && begun.size() != 1) {
    Failure unknown = fail("Unknown option: {}{}{}", given.key, given.key.empty() ? "" : "=", given.value);
    if (const auto meant = nearest(given.key, spellings))
      return std::move(unknown).advise("Did you mean {}?", *meant);
    Strings names;
    for (const AccountSetting& key : known) {
      if (key.limit == nullptr || key.limit->tres.empty()) names.emplace_back(cut(key.name, ' ').before);
    }
    return std::move(unknown).advise("These can be set: {}.", join(names, ", "));
  }
  AccountSetting setting = exact.empty() ? begun.front() : exact.front();
  if (given.change != 0 && setting.name != "QOS" && setting.name != "Flags" && setting.name != "Preempt")
    return fail("{} cannot be changed with {}=", setting.name, given.change).advise("Give its new value.");
  if (setting.target() == Target::Usage && given.value != "0")
    return invalid_setting(setting).advise("Usage can only be set back to 0.");
  return setting;
}

AccountSetting::Target AccountSetting::target() const {
  if (name == "RawUsage") return Target::Usage;
  const bool is_of_association =
      name == "DefaultQOS" || name == "Fairshare" || name == "QOS" || name == "Parent";
  return limit != nullptr || is_of_association ? Target::Associations : Target::Itself;
}

void AccountSetting::apply(Account& account) const {
  if (name == "Description") account.description = lower(given.value);
  if (name == "Organization") account.organization = lower(given.value);
  if (name == "Parent") account.parent = lower(given.value);
}

Result<> AccountSetting::apply(AccountUser& user) const {
  if (name == "DefaultAccount") user.default_account = lower(given.value);
  if (name != "AdminLevel") return {};
  for (const AdminLevel level : {AdminLevel::None, AdminLevel::Operator, AdminLevel::Administrator}) {
    if (!abbreviates(given.value, level_name(level))) continue;
    user.level = level;
    return {};
  }
  return invalid_setting(*this).advise("Give None, Operator or Admin.");
}

Result<> AccountSetting::apply(Membership& member) const {
  if (limit != nullptr) return limit->set(member.terms.limits, given.value);
  if (name == "QOS") return set_qos_list(member.terms.qos, *this);
  if (name == "DefaultQOS") member.terms.default_qos = given.value == "-1" ? "" : lower(given.value);
  if (name == "Fairshare") {
    const int shares = parse_number(given.value).value_or(-2);
    if (shares < -1)
      return invalid_setting(*this).advise("Give a whole number. \"parent\" is not supported.");
    member.shares = shares < 0 ? 1 : shares;
  }
  return {};
}

Result<> AccountSetting::apply(Qos& qos) const {
  const std::string value = lower(given.value);
  if (limit != nullptr) return limit->set(qos.limits, value);
  if (name == "Flags") return set_flags(qos.flags, *this);
  if (name == "Description") qos.description = value;
  if (name == "Preempt") change_list(qos.preempts, given.change, words(value == "-1" ? "" : value, ","));
  if (name == "PreemptMode") {
    const bool is_own = value == "requeue" || value == "cancel";
    if (!is_own && value != "cluster" && value != "off")
      return invalid_setting(*this).advise(
          "Give requeue, cancel or cluster. A suspended job would keep its GPUs.");
    qos.preempt_mode = is_own ? value : "";
  } else if (name == "GraceTime") {
    const auto time = parse_grace(value);
    if (!time) return invalid_setting(*this).advise("Give a number of seconds.");
    qos.grace_time = *time;
  } else if (name == "Priority") {
    const auto priority = parse_number<std::uint32_t>(value == "-1" ? "0" : value);
    if (!priority) return invalid_setting(*this).advise("Give a whole number.");
    qos.priority = *priority;
  } else if (name == "UsageFactor") {
    const auto factor = parse_number<double>(value == "-1" ? "1" : value);
    if (!factor) return invalid_setting(*this).advise("Give a number, such as 0.5.");
    qos.usage_factor = *factor;
  }
  return {};
}

}  // namespace stoker
