// What sacctmgr can set on an account, a user, an association or a QOS.
#pragma once

#include "slurm/account_words.h"
#include "slurm/limit_keys.h"

namespace stoker {

struct AccountSetting {
  enum class Target { Itself, Associations, Usage };

  std::string_view name;  // in full
  Assignment given;
  const LimitKey* limit = nullptr;

  // `entity` is an account, a user or a QOS.
  static Result<AccountSetting> read(Assignment given, Entity entity);

  Target target() const;

  // Each passes over what is not for it.
  void apply(Account& account) const;
  Result<> apply(AccountUser& user) const;
  Result<> apply(Membership& member) const;
  Result<> apply(Qos& qos) const;
};

}  // namespace stoker
