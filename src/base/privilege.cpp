#include "base/privilege.h"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace stoker {
namespace {

bool is_acting() { return getuid() == 0 && geteuid() != 0; }

// Going on with rights other than those meant would be worse than stopping.
void must_succeed(int status) {
  if (status != 0) std::abort();
}

}  // namespace

Identity Identity::of(uid_t uid, gid_t gid, std::vector<gid_t> groups) {
  if (const passwd* user = getpwuid(uid)) {
    const std::string name = user->pw_name;
    const gid_t primary = user->pw_gid;
    std::vector<gid_t> listed(1);
    int count = 1;
    while (getgrouplist(name.c_str(), primary, listed.data(), &count) < 0) listed.resize(count);
    groups.insert(groups.end(), listed.begin(), listed.begin() + count);
  }
  std::ranges::sort(groups);
  groups.erase(std::unique(groups.begin(), groups.end()), groups.end());
  return {uid, gid, std::move(groups)};
}

Result<> act_as(const Identity& identity) {
  if (setgroups(identity.groups.size(), identity.groups.data()) != 0 || setegid(identity.gid) != 0 ||
      seteuid(identity.uid) != 0 || geteuid() != identity.uid)
    return fail_errno("cannot act as user {}", identity.uid);
  return {};
}

Result<> give_up_root() {
  const uid_t uid = geteuid();
  const gid_t gid = getegid();
  if (getuid() == 0 && (setresgid(gid, gid, gid) != 0 || setresuid(uid, uid, uid) != 0))
    return fail_errno("cannot become user {}", uid);
  return {};
}

AsRoot::AsRoot() : uid_(is_acting() ? geteuid() : 0), gid_(getegid()) {
  if (uid_ == 0) return;
  must_succeed(seteuid(0));
  must_succeed(setegid(getgid()));
}

AsRoot::~AsRoot() {
  if (uid_ == 0) return;
  must_succeed(setegid(gid_));
  must_succeed(seteuid(uid_));
}

void AsRoot::return_to_root() {
  if (!is_acting()) return;
  must_succeed(seteuid(0));
  must_succeed(setegid(getgid()));
  must_succeed(setgroups(0, nullptr));
}

}  // namespace stoker
