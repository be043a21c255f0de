// What sacctmgr keeps for all users, and what they have used.
#pragma once

#include "model/cluster.h"

namespace stoker {

inline constexpr std::string_view kRootAccount = "root";

struct Account {
  std::string name;
  std::string parent;  // empty for the root alone
  std::string description;
  std::string organization;
};

enum class AdminLevel { None, Operator, Administrator };

struct AccountUser {
  std::string name;
  std::optional<uid_t> uid;  // found by sacctmgr, since the engine may not wait for a directory service
  std::string default_account;
  AdminLevel level = AdminLevel::None;
};

// An association: an account's own terms, or those of one of its users.
struct Membership {
  int id = 0;        // never given out twice
  std::string user;  // empty: the account itself
  int shares = 1;
  Association terms;  // as they were set: what is absent comes from above
};

struct AccountBook {
  std::int64_t revision = 0;  // 0 until sacctmgr first changes it
  int next_id = 1;
  std::vector<Account> accounts;
  std::vector<AccountUser> users;
  std::vector<Membership> memberships;
  std::vector<Qos> qos;
};

struct TresUse {
  std::string tres;  // as in TresCount
  double seconds = 0;
};

// The usage of an association or a QOS, decayed up to `as_of`.
struct Spending {
  std::string key;
  Time as_of;
  std::vector<TresUse> uses;
};

// A row of sshare.
struct Standing {
  std::string account;
  std::string user;          // empty for an account, and for a user whom sacctmgr has not been told of
  std::optional<uid_t> uid;  // of a user
  std::string partition;
  int id = 0;
  int depth = 0;
  int shares = 1;
  double usage = 0;           // billed seconds
  double share_of_level = 0;  // among its siblings, as is the next
  double usage_of_level = 0;
  std::optional<double> factor;  // of a user: the fair-share factor of their jobs
  TresCounts budget_minutes;
  TresCounts used_minutes;
  TresCounts booked_minutes;  // what running jobs may still use

  bool is_user() const { return uid || !user.empty(); }
};

// One resource of a GrpTRESMins, in minutes.
struct Budget {
  std::string owner;  // "account physics", "user ada in account physics" or "QOS grant"
  std::string tres;
  std::int64_t limit = 0;
  std::int64_t used = 0;
  std::optional<std::int64_t> booked;  // what running jobs may still use

  std::int64_t left() const { return used < limit ? limit - used : 0; }
};

}  // namespace stoker
